#include "text/tokenizer_files.h"

#include <simdjson.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/utf8.h"
#include "base/words.h"
#include "text/json_settings.h"
#include "text/normalizers.h"
#include "text/wordpiece.h"

namespace infeed {
namespace text {
namespace {

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::uint32_t id_in(Json number) {
  const std::uint64_t id = number.get_uint64();
  if (id >= 1U << 31)
    fail<ConfigError>("it has the id {}, and the limit is 2**31. Renumber it", id);
  return static_cast<std::uint32_t>(id);
}

// The library numbers added tokens afresh, whatever the file says.
void read_added_tokens(Json root, Vocabulary& vocabulary) {
  std::unordered_map<std::string, std::size_t> places;
  auto next_id = static_cast<std::uint32_t>(vocabulary.tokens.size());
  if (root["model"]["vocab"].is_array()) next_id = root["model"]["vocab"].get_array().size();
  for (const Json json : root["added_tokens"].get_array()) {
    AddedToken token{std::string(json["content"].get_string().value()),
                     next_id,
                     json["special"],
                     json["normalized"],
                     json["lstrip"],
                     json["rstrip"],
                     json["single_word"]};
    if (token.content.empty()) continue;
    const auto [place, is_new] = places.emplace(token.content, vocabulary.added.size());
    if (const auto known = vocabulary.tokens.find(token.content); known != vocabulary.tokens.end())
      token.id = known->second;
    if (!is_new) token.id = vocabulary.added[place->second].id;
    next_id = std::max(next_id, token.id + 1);
    (is_new ? vocabulary.added.emplace_back() : vocabulary.added[place->second]) = std::move(token);
  }
}

Vocabulary vocabulary_in(Json root) {
  Vocabulary vocabulary;
  if (const Json listed = root["model"]["vocab"]; listed.is_array()) {
    for (std::uint32_t id = 0; const Json piece : listed.get_array())
      vocabulary.tokens[std::string(piece.at(0).get_string().value())] = id++;
  } else {
    for (const auto [token, id] : listed.get_object())
      vocabulary.tokens[std::string(token)] = id_in(id);
  }
  if (is_set(root, "added_tokens")) read_added_tokens(root, vocabulary);
  if (type_of_model(root["model"]) == "WordPiece")
    vocabulary.spelling = Vocabulary::Spelling::kWordPiece;
  if (flag_in(root["model"], "byte_level")) vocabulary.spelling = Vocabulary::Spelling::kByteLevel;
  for (const Json stage : stages_in(root, "pre_tokenizer", "pretokenizers")) {
    if (has(stage, "type", "ByteLevel")) vocabulary.spelling = Vocabulary::Spelling::kByteLevel;
  }
  return vocabulary;
}

Template template_in(Json processor, std::string_view which, int texts) {
  Template parts;
  for (const Json piece : processor[which].get_array()) {
    // Version 2 of the format has a piece's facts in the piece itself.
    const bool is_flat = is_set(piece, "ids") || is_set(piece, "seq");
    const bool special = is_set(piece, is_flat ? "ids" : "SpecialToken");
    const Json part = is_flat ? piece : Json(piece[special ? "SpecialToken" : "Sequence"]);
    const std::uint32_t type_id = is_set(part, "type_id") ? id_in(part["type_id"]) : 0;
    if (!special) {
      parts.push_back({has(part, is_flat ? "seq" : "id", "A") ? 0 : 1, 0, type_id});
      continue;
    }
    const Json token =
        is_flat ? piece : Json(processor["special_tokens"][part["id"].get_string().value()]);
    for (const Json id : token["ids"].get_array())
      parts.push_back({TemplatePart::kSpecial, id_in(id), type_id});
  }
  for (int sequence = 0; sequence < 2; ++sequence) {
    if (std::ranges::count(parts, sequence, &TemplatePart::sequence) != (sequence < texts ? 1 : 0))
      fail<ConfigError>("its '{}' template does not have each text once. Correct it", which);
  }
  return parts;
}

void read_templates(Json root, Tokenizer& tokenizer) {
  std::vector<Json> stages = stages_in(root, "post_processor", "processors");
  std::erase_if(stages, [](Json stage) { return has(stage, "type", "ByteLevel"); });
  if (stages.empty()) return;
  if (stages.size() > 1) fail<ConfigError>("it has several templates. Join them into one");
  const Json stage = stages[0];
  if (has(stage, "type", "TemplateProcessing")) {
    tokenizer.templates = {template_in(stage, "single", 1), template_in(stage, "pair", 2)};
    return;
  }
  tokenizer.templates = bert_templates(id_in(stage["cls"].at(1)), id_in(stage["sep"].at(1)));
  if (!has(stage, "type", "RobertaProcessing")) return;
  Template& pair = tokenizer.templates[1];
  pair.insert(pair.begin() + 2, TemplatePart(pair[2]));
  for (TemplatePart& part : pair) part.type_id = 0;
}

void read_lengths(Json root, Tokenizer& tokenizer) {
  if (is_set(root, "padding")) tokenizer.pad_id = id_in(root["padding"]["pad_id"]);
  if (!is_set(root, "truncation")) return;
  const Json truncation = root["truncation"];
  if (has(truncation, "strategy", "OnlyFirst")) tokenizer.truncation = Truncation::kOnlyFirst;
  if (has(truncation, "strategy", "OnlySecond")) tokenizer.truncation = Truncation::kOnlySecond;
  tokenizer.cuts_left = has(truncation, "direction", "Left");
}

// A tokenizer's own file does not say which tokens have these roles, so the usual names stand in.
void finish(Tokenizer& tokenizer) {
  const auto first_of = [&](std::initializer_list<const char*> names) {
    std::optional<std::uint32_t> id;
    for (const char* name : names) id = id ? id : tokenizer.vocabulary.find(name);
    return id;
  };
  if (!tokenizer.pad_id) tokenizer.pad_id = first_of({"[PAD]", "<pad>", "<|pad|>"});
  tokenizer.eos_id = first_of({"<|endoftext|>", "<|end_of_text|>", "<eos>", "</s>", "[EOS]"});
  tokenizer.mask_id = first_of({"[MASK]", "<mask>"});
  tokenizer.largest_id = tokenizer.vocabulary.largest_id();
  for (const Template& parts : tokenizer.templates) {
    for (const TemplatePart& part : parts)
      tokenizer.largest_id = std::max(tokenizer.largest_id, part.id);
  }
}

std::uint64_t identity_of(Json root, const Tokenizer& tokenizer) {
  constexpr int kVersion = 1;  // Changes whenever the ids might, as with new Unicode tables.
  std::uint64_t identity = make_key(kVersion, tokenizer.truncation, tokenizer.cuts_left);
  for (const char* key : {"added_tokens", "normalizer", "pre_tokenizer", "model", "post_processor"})
    identity = hash(is_set(root, key) ? simdjson::minify(Json(root[key])) : "", identity);
  if (!is_set(root, "piece_normalizer")) return identity;  // Only version 2 has one.
  return hash(simdjson::minify(Json(root["piece_normalizer"])), identity);
}

}  // namespace

std::shared_ptr<Tokenizer> read_vocabulary(std::string_view text, bool lowercase) {
  const auto tokenizer = std::make_shared<Tokenizer>();
  Vocabulary& vocabulary = tokenizer->vocabulary;
  vocabulary.spelling = Vocabulary::Spelling::kWordPiece;
  text = without_byte_order_mark(text);
  for (std::uint32_t id = 0; !text.empty(); ++id) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!is_utf8(line))
      fail<ConfigError>("at line {}, {}. Save it as UTF-8", id + 1, describe_invalid_utf8(line));
    vocabulary.tokens[std::string(line.substr(0, line.size() - trailing_whitespace(line)))] = id;
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  const auto special = [&](const std::string& token) {
    if (!vocabulary.tokens.contains(token))
      fail<ConfigError>(
          "it has no line {}, so it is not a vocabulary of BERT's kind. Give a tokenizer.json",
          token);
    return vocabulary.added.emplace_back(AddedToken{token, vocabulary.tokens[token]}).id;
  };
  const std::uint32_t unknown_id = special("[UNK]");
  const std::uint32_t start_id = special("[CLS]");
  tokenizer->templates = bert_templates(start_id, special("[SEP]"));
  special("[PAD]");
  if (vocabulary.tokens.contains("[MASK]")) special("[MASK]");
  finish(*tokenizer);
  set_wordpiece({.strip_accents = lowercase, .lowercase = lowercase, .unknown_id = unknown_id},
                *tokenizer);
  return tokenizer;
}

std::shared_ptr<Tokenizer> read_tokenizer_json(std::string_view text,
                                               std::unique_ptr<const Encoder> encoder) {
  simdjson::dom::parser parser;
  Json root;
  text = without_byte_order_mark(text);
  if (const auto error = parser.parse(text.data(), text.size()).get(root);
      error != simdjson::SUCCESS) {
    fail<ConfigError>("it is not valid JSON ({}). Download it again",
                      simdjson::error_message(error));
  }
  const auto tokenizer = std::make_shared<Tokenizer>();
  try {
    tokenizer->vocabulary = vocabulary_in(root);
    read_templates(root, *tokenizer);
    read_lengths(root, *tokenizer);
  } catch (const simdjson::simdjson_error& error) {
    fail<ConfigError>("it is no tokenizer.json ({}). Download it again", error.what());
  }
  finish(*tokenizer);
  tokenizer->identity = identity_of(root, *tokenizer);
  tokenizer->encoder = std::move(encoder);
  if (!tokenizer->encoder) set_native_encoder(root, *tokenizer);
  return tokenizer;
}

}  // namespace text

std::shared_ptr<const Tokenizer> load_tokenizer(const std::filesystem::path& file,
                                                std::optional<bool> lowercase) {
  constexpr std::uintmax_t kLargestFile = 256 << 20;
  std::error_code error;
  if (std::filesystem::file_size(file, error) > kLargestFile) {
    fail<ConfigError>("{} is no tokenizer ({}). Give a vocab.txt or a tokenizer.json.",
                      file.string(), error ? error.message() : "it has over 256 MiB");
  }
  std::ifstream stream(file, std::ios::binary);
  const std::string content(std::istreambuf_iterator<char>(stream), {});
  try {
    if (!trimmed(text::without_byte_order_mark(content)).starts_with('{')) {
      if (!lowercase)
        fail<ConfigError>(
            "a vocabulary does not tell whether to lowercase. Pass lowercase=True for an uncased "
            "model, or else False");
      return text::read_vocabulary(content, *lowercase);
    }
    const std::shared_ptr<const Tokenizer> tokenizer = text::read_tokenizer_json(content);
    if (lowercase && lowercase != tokenizer->lowercases)
      fail<ConfigError>("it says the opposite of lowercase={}. Leave that out",
                        *lowercase ? "True" : "False");
    return tokenizer;
  } catch (const NeedsPython& foreign) {
    fail<NeedsPython>("{}: {}.", file.string(), foreign.what());
  } catch (const ConfigError& wrong) {
    fail<ConfigError>("{}: {}.", file.string(), wrong.what());
  }
}

}  // namespace infeed
