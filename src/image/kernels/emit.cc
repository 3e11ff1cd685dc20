#include "image/kernels/emit.h"

#include <algorithm>
#include <cstring>

#include "image/canvas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/emit.cc"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "image/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

// Interleaved floats are made from bytes interleaved this many pixels at a time.
constexpr int kPixelsPerRun = 256;

// Calls `kernel(i, out + i * Width)` to make `Step` groups of `Width` values from group `i` on,
// for `count` groups in all. Inputs are padded, but not the output, which other threads share.
template <int Step, int Width, class T, class Kernel>
HWY_INLINE void for_each_vector(int count, T* out, const Kernel& kernel) {
  int i = 0;
  for (; i + Step <= count; i += Step) kernel(i, out + i * Width);
  if (i < count) {
    T rest[Step * Width];
    kernel(i, rest);
    std::memcpy(out + i * Width, rest, sizeof(T) * Width * (count - i));
  }
}

struct Interleave {
  using D = hn::CappedTag<std::uint8_t, kRowAlignment>;
  ChannelRows rows;

  HWY_INLINE void operator()(int x, std::uint8_t* out) const {
    const D d;
    hn::StoreInterleaved3(hn::LoadU(d, rows[0] + x), hn::LoadU(d, rows[1] + x),
                          hn::LoadU(d, rows[2] + x), d, out);
  }
};

HWY_INLINE void interleave(const ChannelRows& rows, int width, std::uint8_t* out) {
  for_each_vector<hn::MaxLanes(Interleave::D()), 3>(width, out, Interleave{rows});
}

// The scale and bias of value `i` of a row, for a vector from there on, are at `i % 3`.
struct Affine {
  std::array<float, kFloats + 2> scales;
  std::array<float, kFloats + 2> biases;

  // For a row of one channel, or with none given of all three in turn.
  explicit Affine(const OutputFormat& format, int channel = -1) {
    for (int i = 0; i < kFloats + 2; ++i) {
      scales[i] = format.scale[channel < 0 ? i % 3 : channel];
      biases[i] = format.bias[channel < 0 ? i % 3 : channel];
    }
  }
};

template <DType Type, bool Interleaved>
struct ToFloat {
  const std::uint8_t* levels;
  const Affine& affine;
  bool bypasses_cache;

  HWY_INLINE VF scaled(int i) const {
    const DF d;
    const unsigned phase = Interleaved ? static_cast<unsigned>(i) % 3 : 0;
    return load_levels(levels + i) * hn::LoadU(d, &affine.scales[phase]) +
           hn::LoadU(d, &affine.biases[phase]);
  }

  HWY_INLINE void operator()(int i, Stored<Type>* HWY_RESTRICT out) const {
    store_two<Type>(scaled(i), scaled(i + kFloats), out, bypasses_cache);
  }
};

template <DType Type>
struct FromFloat {
  const float* values;

  HWY_INLINE void operator()(int i, Stored<Type>* HWY_RESTRICT out) const {
    store_two<Type>(hn::LoadU(DF(), values + i), hn::LoadU(DF(), values + i + kFloats), out);
  }
};

template <DType Type>
void emit_values_as(const float* values, int count, std::byte* out) {
  for_each_vector<2 * kFloats, 1>(count, reinterpret_cast<Stored<Type>*>(out),
                                  FromFloat<Type>{values});
}

bool interleaves(const OutputFormat& format) {
  return format.layout == Layout::kNhwc && format.channels == 3;
}

// Only whole, aligned vectors can.
bool can_bypass_cache(const OutputFormat& format, std::size_t width, const void* image) {
  return format.bypasses_cache && width % kRowAlignment == 0 &&
         reinterpret_cast<std::uintptr_t>(image) % (2 * kRowAlignment) == 0;
}

HWY_INLINE void stream(const std::uint8_t* from, std::size_t count, std::uint8_t* to) {
  const Interleave::D d;
  for (std::size_t i = 0; i < count; i += hn::MaxLanes(d))
    hn::Stream(hn::LoadU(d, from + i), d, to + i);
}

void emit_bytes(StagedImage canvas, int first_row, int end_row, const OutputFormat& format,
                std::uint8_t* out) {
  const std::size_t width = canvas.header().width;
  const std::size_t height = canvas.header().height;
  const bool bypasses_cache = can_bypass_cache(format, width, out);
  HWY_ALIGN std::uint8_t levels[kRowAlignment * 3];
  for (int y = first_row; y < end_row; ++y) {
    const ChannelRows rows = channel_rows(canvas, y);
    if (!interleaves(format)) {
      for (int channel = 0; channel < format.channels; ++channel) {
        std::uint8_t* to = out + (channel * height + y) * width;
        bypasses_cache ? stream(rows[channel], width, to)
                       : void(std::memcpy(to, rows[channel], width));
      }
    } else if (bypasses_cache) {
      for (int x = 0; x < canvas.header().width; x += kRowAlignment) {
        interleave({rows[0] + x, rows[1] + x, rows[2] + x}, kRowAlignment, levels);
        stream(levels, sizeof levels, out + (y * width + x) * 3);
      }
    } else {
      interleave(rows, canvas.header().width, out + y * width * 3);
    }
  }
}

template <DType Type>
void emit_floats(StagedImage canvas, int first_row, int end_row, const OutputFormat& format,
                 std::byte* image) {
  auto* out = reinterpret_cast<Stored<Type>*>(image);
  const int width = canvas.header().width;
  const std::size_t height = canvas.header().height;
  const bool bypasses_cache = can_bypass_cache(format, width, image);
  if (!interleaves(format)) {
    for (int channel = 0; channel < format.channels; ++channel) {
      const Affine affine(format, channel);
      for (int y = first_row; y < end_row; ++y) {
        for_each_vector<2 * kFloats, 1>(
            width, out + (channel * height + y) * width,
            ToFloat<Type, false>{channel_rows(canvas, y)[channel], affine, bypasses_cache});
      }
    }
    return;
  }
  const Affine affine(format);
  HWY_ALIGN std::uint8_t levels[kPixelsPerRun * 3] = {};
  for (int y = first_row; y < end_row; ++y) {
    for (int x = 0; x < width; x += kPixelsPerRun) {
      const int pixels = std::min(kPixelsPerRun, width - x);
      interleave(channel_rows(canvas, y, x), pixels, levels);
      for_each_vector<2 * kFloats, 1>(pixels * 3,
                                      out + (static_cast<std::size_t>(y) * width + x) * 3,
                                      ToFloat<Type, true>{levels, affine, bypasses_cache});
    }
  }
}

}  // namespace

void emit_rows(StagedImage canvas, int first_row, int end_row, const OutputFormat& format,
               std::byte* out) {
  switch (format.dtype) {
    case DType::kFloat32:
      return emit_floats<DType::kFloat32>(canvas, first_row, end_row, format, out);
    case DType::kFloat16:
      return emit_floats<DType::kFloat16>(canvas, first_row, end_row, format, out);
    case DType::kBfloat16:
      return emit_floats<DType::kBfloat16>(canvas, first_row, end_row, format, out);
    default:
      return emit_bytes(canvas, first_row, end_row, format, reinterpret_cast<std::uint8_t*>(out));
  }
}

void emit_values(const float* values, int count, DType dtype, std::byte* out) {
  if (dtype == DType::kFloat32) emit_values_as<DType::kFloat32>(values, count, out);
  if (dtype == DType::kFloat16) emit_values_as<DType::kFloat16>(values, count, out);
  if (dtype == DType::kBfloat16) emit_values_as<DType::kBfloat16>(values, count, out);
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(emit_rows);
HWY_EXPORT(emit_values);

void finish_emitting() { hwy::FlushStream(); }

void emit_values(const float* values, int count, DType dtype, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(emit_values)(values, count, dtype, out);
}

void emit_rows(StagedImage canvas, int first_row, int end_row, const OutputFormat& format,
               std::byte* out) {
  HWY_DYNAMIC_DISPATCH(emit_rows)(canvas, first_row, end_row, format, out);
}

}  // namespace infeed::image
#endif
