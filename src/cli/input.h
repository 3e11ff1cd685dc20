#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/run.h"
#include "infeed/inspect.h"

namespace infeed::cli {

struct InputFlags {
  std::vector<std::string> paths;
  OpenOptions open;
  Roles roles;
  std::optional<std::string> tokenizer;
  std::optional<bool> lowercase;
  int max_length = 128;
  int sample_rate = 16000;
  double clip_seconds = 10;
  std::optional<std::string> chat;  // The column of messages.
  std::optional<std::string> pack;
  std::optional<std::uint32_t> eos;
  std::optional<bool> stream = false;  // Without a value, by the size of the files.
};

// The data set that a command works on, and what to make of it.
struct Input {
  Input(const InputFlags& given, const PythonParts& parts);

  // Its text if there is a tokenizer, and otherwise its images, or else random crops of its clips.
  Field main_field(std::vector<transforms::Transform> transforms,
                   std::vector<audio::Transform> of_clips = {audio::LogMel()}) const;
  bool has_tokens() const { return tokenizer || is_for_language_model(); }
  bool has_clips() const;
  const char* noun() const { return has_tokens() ? "row" : has_clips() ? "clip" : "image"; }

  // Chats, token files, or text that is to be packed.
  bool is_for_language_model() const;
  Field language_field(std::vector<TokenOutput> outputs = {}) const;

  // Null for a data set.
  const Stream* stream() const { return std::get_if<Stream>(&opened); }

  // Of a stream it is an estimate.
  std::int64_t records() const;

  // Of a stream's files.
  std::int64_t stored_bytes() const;

  const InputFlags& flags;
  const PythonParts& python;
  std::shared_ptr<const Tokenizer> tokenizer;
  Blend::Part opened;
  Dataset data;  // Of a stream, a sample from all over it.
};

}  // namespace infeed::cli
