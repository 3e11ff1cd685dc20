#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/utf8.h"
#include "base/words.h"
#include "field/preview.h"
#include "field/token_writer.h"

namespace infeed {
namespace {

// With line ends, other controls and broken characters spelled out.
std::string spelled_out(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, length] = first_code_point(text);
    const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0) || code == kNotUtf8;
    for (const char byte : text.substr(0, length)) {
      shown += !is_control    ? std::string(1, byte)
               : byte == '\n' ? "\\n"
                              : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    }
    text.remove_prefix(length);
  }
  return shown;
}

// One field's tensors, of which it makes do with those that there are.
class TokenView {
 public:
  TokenView(std::span<const RowSpec> outputs, std::span<const Tensor> tensors,
            const Tokenizer* tokenizer) {
    for (std::size_t i = 0; i < outputs.size(); ++i) tensors_[outputs[i].name] = &tensors[i];
    if (!has("input_ids")) tensors_["input_ids"] = tensors_["labels"];
    if (tokenizer != nullptr) texts_ = tokenizer->vocabulary.texts();
    width_ = has("input_ids") ? tensors_["input_ids"]->shape.back() : 0;
  }

  std::int64_t rows() const {
    return width_ > 0 ? static_cast<std::int64_t>(tensors_.at("input_ids")->size()) / width_ : 0;
  }

  std::string describe(std::int64_t row) const {
    std::string text;
    const std::int64_t end = (row + 1) * width_;
    for (std::int64_t begin = row * width_, at = begin + 1, pieces = 0; at <= end; ++at) {
      if (at < end && !begins_piece(at)) continue;
      text += is_padding(begin, at) ? fmt::format("  padding, {}\n", counted(at - begin, "token"))
                                    : fmt::format("  piece {}, {}: {}\n", ++pieces,
                                                  counted(at - begin, "token"), text_of(begin, at));
      begin = at;
    }
    return text;
  }

 private:
  bool has(const char* name) const {
    return tensors_.contains(name) && tensors_.at(name) != nullptr;
  }
  std::int64_t value(const char* name, std::int64_t at) const {
    const Tensor& tensor = *tensors_.at(name);
    return static_cast<std::int64_t>(
        load_number(tensor.dtype, &bytes_in(tensor)[at * size_of(tensor.dtype)]));
  }

  bool begins_piece(std::int64_t at) const {
    for (const char* name : {"segment_ids", "attention_mask"}) {
      if (has(name) && value(name, at) != value(name, at - 1)) return true;
    }
    return has("position_ids") && value("position_ids", at) <= value("position_ids", at - 1);
  }

  bool has_loss(std::int64_t at) const {
    if (has("labels")) return value("labels", at) != kIgnoredLabel;
    return has("targets") && at % width_ > 0 && value("targets", at - 1) != kIgnoredLabel;
  }

  bool is_padding(std::int64_t begin, std::int64_t end) const {
    for (const char* name : {"segment_ids", "attention_mask"}) {
      if (has(name)) return value(name, begin) == 0;
    }
    for (std::int64_t at = begin; at < end; ++at) {
      if (has_loss(at) || value("input_ids", at) != value("input_ids", begin)) return false;
    }
    return end % width_ == 0 && end - begin > 1;
  }

  std::string text_of(std::int64_t begin, std::int64_t end) const {
    std::string shown;
    std::string run;
    for (std::int64_t at = begin; at < end; ++at) {
      const std::int64_t id = value("input_ids", at);
      const auto found = texts_.find(id);
      if (id != kIgnoredLabel)
        run += found != texts_.end() ? found->second : fmt::format(" {}", id);
      if (at + 1 < end && has_loss(at + 1) == has_loss(at)) continue;
      shown += has_loss(at) ? "\u27E6" + spelled_out(run) + "\u27E7" : spelled_out(run);
      run.clear();
    }
    return shown;
  }

  std::map<std::string, const Tensor*, std::less<>> tensors_;
  std::unordered_map<std::uint32_t, std::string> texts_;
  std::int64_t width_;
};

}  // namespace

std::string describe_tokens(const FieldWriters& writers, const Batch& batch, int count,
                            const Tokenizer* spare) {
  std::string text;
  std::size_t first = 0;
  for (int field = 0; const auto& writer : writers) {
    const std::vector<RowSpec>& outputs = writer->outputs();
    const std::span tensors = std::span(batch.tensors).subspan(first, outputs.size());
    first += outputs.size();
    if (outputs[0].role != Role::kTokens) continue;
    const TokenView view(outputs, tensors,
                         outputs[0].tokenizer ? outputs[0].tokenizer.get() : spare);
    const std::string which = field++ > 0 ? fmt::format(" of field {}", field) : "";
    for (std::int64_t row = 0; row < std::min<std::int64_t>(view.rows(), count); ++row)
      text += fmt::format("row {}{}\n{}", row, which, view.describe(row));
  }
  return text.empty() ? text : text + "Tokens between \u27E6 and \u27E7 carry loss.\n";
}

}  // namespace infeed
