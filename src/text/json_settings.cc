#include "text/json_settings.h"

#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/bytes.h"
#include "base/fail.h"
#include "text/pipeline.h"
#include "text/wordpiece.h"

namespace infeed::text {
namespace {

std::string text_in(Json object, std::string_view key) {
  return std::string(object[key].get_string().value());
}

std::uint32_t id_of_unknown(Json model, const Vocabulary& vocabulary) {
  const auto found = vocabulary.tokens.find(text_in(model, "unk_token"));
  require_native(found != vocabulary.tokens.end(), "unknown token");
  return found->second;
}

WordPieceSettings read_wordpiece(Json root, const Vocabulary& vocabulary) {
  const Json normalizer = root["normalizer"];
  const Json model = root["model"];
  require_native(has(normalizer, "type", "BertNormalizer"), "normalizer");
  require_native(has(root["pre_tokenizer"], "type", "BertPreTokenizer"), "pre-tokenizer");
  for (const AddedToken& token : vocabulary.added)
    require_native(!token.lstrip && !token.rstrip && !token.normalized, "matching of added tokens");
  return {normalizer["clean_text"],
          normalizer["handle_chinese_chars"],
          flag_in(normalizer, "strip_accents", normalizer["lowercase"]),
          normalizer["lowercase"],
          text_in(model, "continuing_subword_prefix"),
          model["max_input_chars_per_word"].get_uint64(),
          id_of_unknown(model, vocabulary)};
}

BpeSettings read_bpe(Json model, const Vocabulary& vocabulary) {
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"})
    require_native(!is_set(model, key) || has(model, key, ""), key);
  require_native(!is_set(model, "dropout") || model["dropout"].get_double().value() == 0,
                 "dropout");
  BpeSettings settings{{},
                       is_set(model, "unk_token") && !has(model, "unk_token", "")
                           ? std::optional(id_of_unknown(model, vocabulary))
                           : std::nullopt,
                       flag_in(model, "fuse_unk"),
                       flag_in(model, "byte_fallback"),
                       flag_in(model, "ignore_merges")};
  for (const Json merge : model["merges"].get_array()) {
    if (merge.is_array()) {
      settings.merges.emplace_back(merge.at(0).get_string().value(),
                                   merge.at(1).get_string().value());
    } else if (const std::string_view both = merge; !both.starts_with("#version")) {
      const std::size_t space = std::min(both.find(' '), both.size());
      settings.merges.emplace_back(both.substr(0, space),
                                   both.substr(std::min(space + 1, both.size())));
    }
  }
  return settings;
}

// The library reads a number as its digits over a power of ten, which may be off in the last bit.
// That bit decides between tokens in another order, such as "aa a" and "a aa".
double score_as_library_reads_it(double score) {
  std::array<char, 64> text{};
  const auto [end, error] =
      std::to_chars(text.begin(), text.end(), std::abs(score), std::chars_format::fixed);
  std::string digits(text.begin(), end);
  const std::size_t point = digits.find('.');
  std::uint64_t whole = 0;
  if (error != std::errc() || point == std::string::npos ||
      std::from_chars(digits.erase(point, 1).data(), digits.data() + digits.size(), whole).ec !=
          std::errc())
    return score;
  double power = 1;
  for (std::size_t i = point; i < digits.size(); ++i) power *= 10;
  return std::copysign(static_cast<double>(whole) / power, score);
}

UnigramSettings read_unigram(Json model) {
  require_native(is_set(model, "unk_id") && model["unk_id"].get_uint64() < 1 << 24,
                 "unknown token");
  UnigramSettings settings{{},
                           static_cast<std::uint32_t>(model["unk_id"].get_uint64()),
                           flag_in(model, "byte_fallback")};
  for (const Json piece : model["vocab"].get_array())
    settings.scores.push_back(score_as_library_reads_it(piece.at(1).get_double()));
  return settings;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), 0);
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   as_bytes(text).data(), static_cast<int>(text.size()));
  return bytes.substr(0, std::max(size, 0));  // Its padding gives zeros, which do no harm.
}

Normalizer normalizer_of(Json stage) {
  if (has(stage, "type", "NFC")) return nfc();
  if (has(stage, "type", "Prepend")) return prepend(text_in(stage, "prepend"));
  if (has(stage, "type", "Strip")) return strip(stage["strip_left"], stage["strip_right"]);
  if (has(stage, "type", "Precompiled"))
    return precompiled(from_base64(stage["precompiled_charsmap"]));
  require_native(has(stage, "type", "Replace"),
                 fmt::format("normalizer {}", text_in(stage, "type")));
  const Json pattern = stage["pattern"];
  if (has(pattern, "Regex", " {2,}")) return replace_runs_of_spaces(text_in(stage, "content"));
  require_native(is_set(pattern, "String") && !has(pattern, "String", ""), "normalizer's pattern");
  return replace(text_in(pattern, "String"), text_in(stage, "content"));
}

// Gives whether they leave marks for spaces. If so, the pipeline has spaces for the marks instead.
bool read_normalizers(Json root, Pipeline& pipeline) {
  const std::vector<Json> stages = stages_in(root, "normalizer", "normalizers");
  std::ranges::transform(stages, std::back_inserter(pipeline.normalizers), normalizer_of);
  if (stages.empty() || !has(stages.back(), "content", kSpaceMark) ||
      !has(stages.back()["pattern"], "String", " "))
    return false;
  pipeline.normalizers.back() = replace(std::string(kSpaceMark), " ");
  for (const AddedToken& token : pipeline.added)
    require_native(!token.normalized || (!token.lstrip && !token.rstrip),
                   "matching of added tokens");
  return true;
}

void read_byte_level(std::span<const Json> stages, Pipeline& pipeline) {
  const bool adds_space = stages.back()["add_prefix_space"];
  const bool uses_regex = flag_in(stages.back(), "use_regex", true);
  pipeline.prefix = adds_space ? Pipeline::Prefix::kAlways : Pipeline::Prefix::kNever;
  const Json first = stages[0];
  if (stages.size() == 1 && uses_regex) pipeline.rule.emplace();
  if (stages.size() == 2 && !adds_space && uses_regex && has(first, "type", "Digits") &&
      flag_in(first, "individual_digits"))
    pipeline.rule = {.isolates_digits = true};
  if (stages.size() == 2 && !adds_space && !uses_regex && has(first, "type", "Split") &&
      is_set(first["pattern"], "Regex") &&
      has(first, "behavior", flag_in(first, "invert") ? "Removed" : "Isolated"))
    pipeline.rule = SplitRule::of_pattern(first["pattern"]["Regex"]);
  require_native(pipeline.rule.has_value(), "rule for splitting words");
}

void read_metaspace(std::span<const Json> stages, Pipeline& pipeline) {
  using enum Pipeline::Prefix;
  const Json last = stages.back();
  const bool splits = flag_in(last, "split", true);
  pipeline.prefix = has(last, "prepend_scheme", "first") ? kFirst : kAlways;
  if (has(last, "prepend_scheme", "never") || !flag_in(last, "add_prefix_space", true))
    pipeline.prefix = kNever;
  const bool drops_whitespace = stages.size() == 2 && has(stages[0], "type", "WhitespaceSplit") &&
                                splits && pipeline.prefix == kAlways;
  require_native(has(last, "type", "Metaspace") && has(last, "replacement", kSpaceMark) &&
                     (stages.size() == 1 || drops_whitespace) &&
                     (pipeline.prefix != kFirst || pipeline.normalizers.empty()),
                 "pre-tokenizer");
  if (splits) pipeline.spaces = Pipeline::Spaces::kBeginWords;
  if (drops_whitespace) pipeline.spaces = Pipeline::Spaces::kReplaceWhitespace;
}

void read_pre_tokenizers(Json root, bool has_marks, Pipeline& pipeline) {
  const std::vector<Json> stages = stages_in(root, "pre_tokenizer", "pretokenizers");
  if (has_marks) {  // Gemma splits at the spaces, of which none are left.
    require_native(stages.empty() ||
                       (stages.size() == 1 && has(stages[0], "type", "Split") &&
                        has(stages[0]["pattern"], "String", " ") && !flag_in(stages[0], "invert")),
                   "pre-tokenizer");
    return;
  }
  require_native(!stages.empty(), "lack of a pre-tokenizer");
  has(stages.back(), "type", "ByteLevel") ? read_byte_level(stages, pipeline)
                                          : read_metaspace(stages, pipeline);
}

Pipeline read_pipeline(Json root, const Vocabulary& vocabulary) {
  Pipeline pipeline;
  pipeline.added = vocabulary.added;
  read_pre_tokenizers(root, read_normalizers(root, pipeline), pipeline);
  for (const Json stage : stages_in(root, "post_processor", "processors")) {
    if (!flag_in(stage, "trim_offsets")) continue;
    pipeline.trims_offsets = true;
    pipeline.keeps_prefix_in_offsets = flag_in(stage, "add_prefix_space");
  }
  const Json model = root["model"];
  const bool is_bpe = type_of_model(model) == "BPE";
  require_native(is_bpe || (type_of_model(model) == "Unigram" && !pipeline.rule), "model");
  pipeline.model = is_bpe ? make_bpe(vocabulary, read_bpe(model, vocabulary))
                          : make_unigram(vocabulary, read_unigram(model));
  return pipeline;
}

// NOLINTNEXTLINE(misc-no-recursion): the parser limits the nesting.
void add_stages(Json stage, std::string_view list, std::vector<Json>& stages) {
  if (!has(stage, "type", "Sequence")) return stages.push_back(stage);
  for (const Json inner : stage[list].get_array()) add_stages(inner, list, stages);
}

}  // namespace

void require_native(bool holds, std::string_view what) {
  if (!holds)
    fail<NeedsPython>(
        "infeed's own tokenizers lack its {}, so it takes Python's tokenizers library", what);
}

std::vector<Json> stages_in(Json root, std::string_view key, std::string_view list) {
  std::vector<Json> stages;
  if (is_set(root, key)) add_stages(root[key], list, stages);
  return stages;
}

std::string_view type_of_model(Json model) {
  if (is_set(model, "type")) return model["type"];
  if (is_set(model, "merges")) return "BPE";
  if (is_set(model, "max_input_chars_per_word")) return "WordPiece";
  return model["vocab"].is_array() ? "Unigram" : "WordLevel";
}

void set_native_encoder(Json root, Tokenizer& tokenizer) {
  const Vocabulary& vocabulary = tokenizer.vocabulary;
  require_native(std::ranges::none_of(vocabulary.added, &AddedToken::single_word),
                 "matching of added tokens");
  try {
    require_native(!is_set(root, "version") || has(root, "version", "1.0"), "version of the file");
    if (type_of_model(root["model"]) == "WordPiece")
      return set_wordpiece(read_wordpiece(root, vocabulary), tokenizer);
    tokenizer.encoder = make_encoder(read_pipeline(root, vocabulary));
  } catch (const simdjson::simdjson_error&) {
    require_native(false, "layout");
  }
}

}  // namespace infeed::text
