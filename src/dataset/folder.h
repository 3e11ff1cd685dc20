#pragma once

#include <memory>
#include <string_view>

#include "dataset/files.h"
#include "dataset/source.h"

namespace infeed {

bool is_image_name(std::string_view name);

// Each with its dot.
std::span<const std::string_view> image_extensions();

// Folders of class folders or of images, or image files, whose classes are then their folders.
// Gives null if there is no image at all.
std::shared_ptr<const Source> open_images(const Files& files, const OpenOptions& options);

[[noreturn]] void fail_without_images(const std::string& folder);

}  // namespace infeed
