#include <fmt/format.h>

#include <fstream>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/fail.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "dataset/format_names.h"
#include "dataset/formats/token_file.h"
#include "field/token_writer.h"
#include "packing/entry_file.h"
#include "packing/losses.h"
#include "stream/stream_impl.h"

namespace infeed::cli {
namespace {

// It has its name only once it is whole.
class OutputFile {
 public:
  explicit OutputFile(std::string path)
      : path_(std::move(path)), draft_(path_ + ".partial"), file_(draft_, std::ios::binary) {
    check();
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { std::remove(draft_.c_str()); }

  void write(std::string_view bytes) {
    file_.write(bytes.data(), std::ssize(bytes));
    check();
  }

  void finish() {
    file_.close();
    if (file_ && std::rename(draft_.c_str(), path_.c_str()) != 0) file_.setstate(std::ios::failbit);
    check();
  }

 private:
  void check() const {
    if (file_) return;
    fail<StorageError>("{} cannot be written ({}). Choose another place with -o.", path_,
                       last_error());
  }

  std::string path_;
  std::string draft_;
  std::ofstream file_;
};

// Calls `use(records)` for each stretch of a stream, in file order, while those can be read.
template <class Use>
void for_each_window(const Stream::Impl& stream, std::span<const ColumnView> columns, Use use) {
  constexpr std::int64_t kWeight = 64 << 20;
  const Reading reading{stream.columns_read_by(columns), {.pieces_ahead = 8}};
  const std::int64_t runs = stream.corpus().runs();
  std::vector<std::shared_ptr<const KeptRecords>> chunks;
  std::int64_t weight = 0;
  ProgressBar bar("tokenizing");
  for (std::int64_t run = 0; run < runs; ++run) {
    bar.show(run, runs);
    for (const auto reader = stream.corpus().open(stream.corpus().run(run), {}, reading);
         !reader->has_ended();) {
      weight += chunks.emplace_back(std::make_shared<KeptRecords>(reader->next()))->chunk->weight();
      if (weight < kWeight && (run + 1 < runs || !reader->has_ended())) continue;
      const auto window = stream.source().number(RecordWindow(std::exchange(chunks, {})));
      use(ByteRange{window->first_record, window->size()});
      weight = 0;
    }
  }
}

}  // namespace

int tokenize(const Input& input, const CommonFlags& common, const TokenizeFlags& flags) {
  if (!input.tokenizer) fail<ConfigError>("Name the tokenizer with --tokenizer.");
  if (flags.adds_eos && !input.tokenizer->eos_id)
    fail<ConfigError>(
        "The tokenizer has no end-of-text token to end documents with. Pass --no-eos.");
  const double start = seconds_now();
  const Table& table = input.stream()->impl().sample().table();
  const auto writer = make_writer(table, CausalLM{std::get<Text>(input.main_field({})).columns[0],
                                                  input.tokenizer,
                                                  {.length = 2},
                                                  flags.adds_eos ? Eos() : NoEos()});
  const Preparer& preparer = *writer->preparer();
  // As the writer's entries have them.
  const DType dtype = input.tokenizer->largest_id <= UINT16_MAX ? DType::kUint16 : DType::kInt32;

  const std::string stem =
      flags.output.substr(0, flags.output.size() - (has_token_name(flags.output) ? 4 : 0));
  OutputFile ids(stem + ".bin");
  OutputFile index(stem + ".idx");
  std::vector<std::int32_t> lengths;
  std::int64_t tokens = 0;
  Losses losses;
  for_each_window(input.stream()->impl(), preparer.facts().columns, [&](ByteRange records) {
    std::int64_t record = records.offset;
    prepare_in_parallel(table, preparer, records, flags.skip, [&](const EntryList& part) {
      const Entries entries = part.view(record);
      for (const std::int64_t end = record + std::ssize(part.ends); record < end; ++record) {
        if (entries[record].empty()) {
          losses.skip(table, record,
                      std::string(entries.fault(record).value_or(preparer.facts().cause_of_empty)));
          continue;
        }
        ids.write(as_text(entries[record]));
        tokens += lengths.emplace_back(preparer.length(entries, record));
      }
    });
  });
  index.write(megatron_index(dtype, lengths));
  ids.finish();
  index.finish();

  for (const Skip& skip : losses.skipped)
    complain(fmt::format("Skipped {}, {}.", skip.shown.path, skip.shown.cause));
  const double seconds = seconds_now() - start;
  if (common.json) {
    print_json({{"documents", lengths.size()},
                {"tokens", tokens},
                {"dtype", std::string(name_of(dtype))},
                {"skipped_records", losses.skipped_records},
                {"seconds", seconds}});
  } else {
    fmt::print("Wrote {} of {} to {}.bin and .idx, as {}, in {:.1f} s, and skipped {}.\n",
               counted(tokens, "token"), counted(std::ssize(lengths), "document"), printable(stem),
               name_of(dtype), seconds, counted(losses.skipped_records, "record"));
  }
  return kFine;
}

}  // namespace infeed::cli
