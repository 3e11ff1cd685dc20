#include "infeed/fields.h"

#include "bindings.h"
#include "gil.h"
#include "image/chain.h"
#include "infeed/read_image.h"
#include "values.h"

namespace infeed::python {

void bind_fields(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (int number = 0; number <= static_cast<int>(DType::kFloat64); ++number) {
    dtypes.value(std::string(name_of(static_cast<DType>(number))).c_str(),
                 static_cast<DType>(number));
  }
  nb::enum_<Layout>(module, "Layout").value("NHWC", Layout::kNhwc).value("NCHW", Layout::kNchw);
  nb::enum_<ImageMode>(module, "ImageMode")
      .value("RGB", ImageMode::kRgb)
      .value("L", ImageMode::kGrey);

  bind_struct<ImageLimits, std::int64_t, std::int64_t, int>(module, "ImageLimits");
  module.attr("MAX_PIXELS") = ImageLimits().max_pixels;
  module.attr("MAX_BYTES") = ImageLimits().max_bytes;
  module.attr("MAX_SCANS") = ImageLimits().max_scans;
  module.def("without_scaling", image::without_scaling);
  module.def("output_format", [](const Image& field) {
    const image::OutputFormat format = image::Chain(field).format();
    return std::tuple(format.dtype, format.channels, format.scale, format.bias);
  });
  using Path = std::optional<std::filesystem::path>;
  using Classes = std::optional<std::vector<std::string>>;
  bind_struct<Image, std::string, std::vector<transforms::Transform>, std::optional<DType>, Layout,
              ImageMode, bool, ImageLimits, Path, bool, std::string>(module, "Image");
  nb::enum_<DrawnOn>(module, "DrawnOn")
      .value("stored", DrawnOn::kStored)
      .value("upright", DrawnOn::kUpright);
  bind_struct<Mask, std::string, std::string, DType, int, Path, std::string, std::optional<int>,
              std::map<int, int>, decltype(Mask::colours), std::optional<DrawnOn>>(module, "Mask");
  nb::enum_<BoxFormat>(module, "BoxFormat")
      .value("xyxy", BoxFormat::kXyxy)
      .value("xywh", BoxFormat::kXywh)
      .value("cxcywh", BoxFormat::kCxcywh);
  bind_struct<Boxes, std::string, std::optional<std::string>, std::string, int, BoxFormat, bool,
              BoxFormat, bool, Classes, std::optional<DrawnOn>>(module, "Boxes");
  bind_struct<ImageGeometry, std::string>(module, "ImageGeometry");
  bind_struct<ImageReader, const Image&>(module, "ImageReader")
      .def("read_bytes",
           [](const ImageReader& reader, const nb::bytes& file, std::uint64_t key) {
             const Bytes bytes = as_bytes({file.c_str(), file.size()});
             return to_array(without_gil([&] { return reader.read(bytes, key); }));
           })
      .def("read_path",
           [](const ImageReader& reader, const std::filesystem::path& path, std::uint64_t key) {
             return to_array(without_gil([&] { return reader.read(path, key); }));
           })
      .def_static("hold_cache", [] { run_without_gil(ImageReader::hold_cache); });
  bind_struct<Label, std::string, Classes, bool, std::optional<std::string>>(module, "Label");
  bind_struct<Array, std::vector<std::string>, std::optional<DType>,
              std::optional<std::vector<std::int64_t>>, std::optional<std::int64_t>,
              std::optional<double>, double>(module, "Array");
  bind_struct<Length, std::string>(module, "Length");
  bind_struct<PaddingMask, std::string>(module, "PaddingMask");
  bind_struct<Index, bool>(module, "Index");
  bind_struct<DatasetIndex>(module, "DatasetIndex");
  bind_struct<Valid>(module, "Valid");
  bind_struct<NamedField, std::string, Field>(module, "NamedField");
}

}  // namespace infeed::python
