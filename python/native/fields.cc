#include "infeed/fields.h"

#include "bindings.h"
#include "image/chain.h"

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
  bind_struct<Image, std::string, std::vector<transforms::Transform>, std::optional<DType>, Layout,
              ImageMode, bool, ImageLimits, std::optional<std::filesystem::path>, bool>(module,
                                                                                        "Image");
  bind_struct<Mask, std::string, std::string, DType, int, std::optional<std::filesystem::path>>(
      module, "Mask");
  bind_struct<Label, std::string, std::optional<std::vector<std::string>>>(module, "Label");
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
