#pragma once

#include <cstdint>
#include <vector>

#include "field/field.h"
#include "image/canvas.h"

// Of one row of an Audio field, which has `steps` samples or frames.
namespace infeed {

// Its features, or a spectrogram of its wave, with the low frequencies at the bottom.
image::Canvas draw_audio(const RowSpec& spec, const std::uint8_t* row, std::int64_t steps);

// Of a wave, without the silence that pads it.
std::vector<std::uint8_t> wav_file_of(const RowSpec& spec, const std::uint8_t* row,
                                      std::int64_t steps);

}  // namespace infeed
