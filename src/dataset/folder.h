#pragma once

#include <memory>
#include <string_view>

#include "dataset/files.h"
#include "dataset/source.h"

namespace infeed {

bool is_image_name(std::string_view name);
bool is_audio_name(std::string_view name);

// Each with its dot.
std::span<const std::string_view> image_extensions();
std::span<const std::string_view> audio_extensions();

// Folders of class folders or of images, or image files, whose classes are then their folders.
// Without images it is the same of clips. Gives null if there is neither.
std::shared_ptr<const Source> open_folder(const Files& files, const OpenOptions& options);

[[noreturn]] void fail_without_images(const std::string& folder);

}  // namespace infeed
