#include "cli/run.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <set>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "dataset/files.h"
#include "infeed/infeed.h"

namespace infeed::cli {
namespace {

// These parse their own flags.
constexpr std::array<std::pair<const char*, const char*>, 3> kPythonCommands{
    {{"selftest", "Check and time infeed on this machine's devices"},
     {"report", "Compare training runs by time and cost to an accuracy"},
     {"pod", "Run a script on every host of a cluster, or write its manifests"}}};

class Commands {
 public:
  Commands(CLI::App& app, const PythonParts& python) : app_(app), python_(python) {
    add_bench();
    add_stage();
    add_inspect();
    add_preview();
    add_tokenize();
    add_plan();
    app.add_subcommand("doctor", "Tell what this machine offers, and whether its packages match")
        ->add_flag("--json", common_.json, "Print the result as JSON");
    for (const auto& [name, description] : kPythonCommands) app.add_subcommand(name, description);
  }

  int run() const {
    if (app_.got_subcommand("doctor")) return doctor(common_, python_);
    if (check_ && stream_ == true)
      throw ConfigError("--check reads every record, and --stream only a sample. Leave one out.");
    InputFlags input = input_;
    if (has_boxes(input.open.format) || is_speech(input.open.format))
      std::swap(input.open.root, input.roles.root);
    if (can_stream_ && !check_) input.stream = stream_;
    if (app_.got_subcommand("tokenize")) input.stream = true;
    try {
      return chosen_(Input(input, python_));
    } catch (const NeedsPython&) {
      python_.hand_over("AAC");
      throw;
    }
  }

 private:
  using Command = std::function<int(const Input&)>;

  // CLI11 cannot fill an optional of these types by itself.
  template <class Parsed, class T>
  static CLI::Option* add_optional(CLI::App& command, const char* name, std::optional<T>& value,
                                   const char* description) {
    return command.add_option_function<Parsed>(
        name, [&value](const Parsed& given) { value = given; }, description);
  }

  static void add_switch(CLI::App& command, const char* names, std::optional<bool>& value,
                         const char* description) {
    command.add_flag_function(
        names, [&value](std::int64_t count) { value = count > 0; }, description);
  }

  CLI::App& add(const char* name, const char* description, const Command& run) {
    CLI::App& command = *app_.add_subcommand(name, description);
    command
        .add_option("PATH", input_.paths,
                    "The data set: a folder, files, a glob or a {000..127} range")
        ->required();
    command.add_flag("--json", common_.json, "Print the result as JSON");
    add_column_flags(*command.add_option_group("Columns"));
    add_reading_flags(*command.add_option_group("Reading"));
    command.callback([this, run] { chosen_ = run; });
    return command;
  }

  void add_column_flags(CLI::App& group) {
    group.add_option("--image", input_.roles.image, "The column of images");
    group.add_option("--audio", input_.roles.audio, "The column of clips");
    add_optional<std::string>(
        group, "--root", input_.roles.root,
        "The folder of the files that it names, or where a manifest's paths start");
    group.add_option("--sample-rate", input_.sample_rate, "To which clips are resampled");
    group.add_option("--clip-seconds", input_.clip_seconds, "To which clips are cropped or padded");
    group.add_option("--label", input_.roles.label, "The column of labels");
    group.add_option("--text", input_.roles.text, "The column of text");
    group.add_option("--tokenizer", input_.tokenizer,
                     "A vocab.txt, a tokenizer.json or a hub name");
    add_switch(group, "--lowercase,!--cased", input_.lowercase, "How to read a vocab.txt");
    group.add_option("--max-length", input_.max_length, "Tokens in a row");
  }

  void add_reading_flags(CLI::App& group) {
    CsvOptions& csv = input_.open.csv;
    group.add_option_function<std::string>(
        "--format", [this](const std::string& name) { input_.open.format = format_named(name); },
        "Such as csv, jsonl or webdataset; by default by content or by name");
    group
        .add_option_function<std::string>(
            "--dtype",
            [this](const std::string& name) {
              input_.open.dtype = name == "uint16" ? DType::kUint16 : DType::kUint32;
            },
            "Of the ids in a bare .bin")
        ->check(CLI::IsMember({"uint16", "uint32"}));
    group.add_option("--encoding", input_.open.encoding, "Of a text file, by iconv's name");
    group.add_option("--index-dir", input_.open.index_dir,
                     "A folder or a URL that keeps the index");
    add_optional<char>(group, "--delimiter", csv.delimiter, "Of a CSV");
    add_optional<std::vector<std::string>>(group, "--names", csv.names,
                                           "The columns of a CSV without a header, as a,b,c")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_switch(group, "--header,!--no-header", csv.header, "Whether a CSV has one");
    add_switch(group, "--quoting,!--no-quoting", csv.quoting, "Whether quotes enclose fields");
    add_optional<std::int64_t>(group, "--skip-rows", csv.skip_rows, "Lines above the header");
    add_optional<char>(group, "--decimal", csv.decimal, "The mark before a fraction");
  }

  void add_packing_flags(CLI::App& command) {
    command.add_option("--chat", input_.chat,
                       "The column of messages; by default messages or conversations");
    command.add_option("--pack", input_.pack, "Make a language model's rows, packed so")
        ->check(CLI::IsMember({"concat", "fit", "none"}));
    command.add_option("--eos", input_.eos, "The id that ends a document");
  }

  void add_threads(CLI::App& command) {
    command.add_option("--threads", common_.threads, "Worker threads; by default one a core");
  }

  void add_stream_switch(CLI::App& command) {
    add_switch(command, "--stream,!--no-stream", stream_,
               "Take PATH as a stream; by default if it is over 2 GiB, or 256 MiB if remote");
    command.preparse_callback([this](std::size_t /*arguments*/) { can_stream_ = true; });
  }

  void add_bench() {
    CLI::App& command = add("bench", "Measure how fast this machine makes training batches",
                            [this](const Input& input) { return bench(input, common_, bench_); });
    add_packing_flags(command);
    add_threads(command);
    add_stream_switch(command);
    command.add_option("--seconds", bench_.seconds, "How long to read a stream")
        ->check(CLI::PositiveNumber);
    command.add_option("--batch-size", bench_.batch_size, "Rows in a batch");
    command.add_option("--size", bench_.size, "The side of the random crop");
    command.add_option("--epochs", bench_.epochs, "Epochs to run, the first included")
        ->check(CLI::Range(2, 1'000'000));
    command.add_option("--stage", bench_.stage, "Memory for staging: auto, off, or such as 40GiB");
    add_optional<std::string>(command, "--stage-dir", input_.open.stage_dir,
                              "A folder that keeps what is staged");
    command.add_flag("--skip", bench_.skip, "Skip bad records rather than stop at one");
  }

  void add_stage() {
    CLI::App& command = add("stage", "Decode or tokenize a data set into a folder, for later jobs",
                            [this](const Input& input) { return stage(input, common_); });
    add_packing_flags(command);
    add_threads(command);
    add_optional<std::string>(command, "--dir", input_.open.stage_dir,
                              "The folder, which jobs then pass as stage_dir")
        ->required();
  }

  void add_inspect() {
    CLI::App& command = add("inspect", "Tell what a data set holds, and what staging it takes",
                            [this](const Input& input) { return inspect(input, common_, check_); });
    add_stream_switch(command);
    command.add_flag("--check", check_, "Read every record, and list the bad ones");
  }

  void add_preview() {
    CLI::App& command =
        add("preview", "Draw a grid of what the model will see, or print its rows of tokens",
            [this](const Input& input) { return preview(input, common_, preview_); });
    add_stream_switch(command);
    command.add_option("-o,--output", preview_.output, "The PNG to write");
    command
        .add_option(
            "--recipe", preview_.recipe,
            "Random crop and flip; that with TrivialAugmentWide or RandAugment; or a center crop")
        ->check(CLI::IsMember({"crop", "trivial", "rand", "center"}));
    command.add_option("--size", preview_.size, "The side of each image")
        ->check(CLI::Range(1, 4096));
    command
        .add_option("--count", preview_.count, "By default 32 images, 8 clips or 4 rows of tokens")
        ->check(CLI::Range(1, 1024));
    command.add_option("--seed", preview_.seed, "Chooses them, and their transforms");
    command.add_flag("--exif", preview_.exif, "Turn photos upright");
    add_packing_flags(command);
  }

  void add_tokenize() {
    CLI::App& command =
        add("tokenize", "Write a corpus as Megatron's files of tokens",
            [this](const Input& input) { return tokenize(input, common_, tokenize_); });
    command.add_option("-o,--output", tokenize_.output, "The files' name, without .bin and .idx")
        ->required();
    command.add_flag("--eos,!--no-eos", tokenize_.adds_eos,
                     "Whether end-of-text follows each document");
    command.add_flag("--skip", tokenize_.skip, "Skip bad records rather than stop at one");
  }

  void add_plan() {
    CLI::App& command = add("plan", "Tell what each host of a pod needs to keep up",
                            [this](const Input& input) { return plan(input, common_, plan_); });
    add_threads(command);
    add_stream_switch(command);
    command.add_option("--accelerator", plan_.accelerator, "Such as v3-512, v5e-64 or h100-16")
        ->required();
    command.add_option("--rate", plan_.rate, "Samples a second that all its chips can take")
        ->required();
    command
        .add_option("--records", plan_.records, "Of the whole data set, if PATH is a part of it")
        ->check(CLI::Range(1.0, 1e15));
    command
        .add_option("--global-batch-size", plan_.global_batch_size, "By default 128 for each chip")
        ->check(CLI::Range(1, 1 << 30));
    command.add_option("--store", plan_.store, "Where the data will be; by default PATH's, or gs")
        ->check(CLI::IsMember({"gs", "s3"}));
    command.add_option("--size", plan_.size, "The side of the random crop");
  }

  CLI::App& app_;
  const PythonParts& python_;
  Command chosen_;
  InputFlags input_;
  CommonFlags common_;
  BenchFlags bench_;
  PreviewFlags preview_;
  TokenizeFlags tokenize_;
  PlanFlags plan_;
  bool check_ = false;
  bool can_stream_ = false;
  std::optional<bool> stream_;
};

int parse_and_run(std::vector<std::string> arguments, const PythonParts& python) {
  for (const auto& [name, description] : kPythonCommands) {
    if (!arguments.empty() && arguments[0] == name) return python.run_command(name);
  }
  CLI::App app("Keeps accelerators fed.", "infeed");
  app.set_version_flag("--version", std::string(version()));
  app.option_defaults()->always_capture_default();
  app.require_subcommand(1);
  Commands commands(app, python);
  try {
    std::ranges::reverse(arguments);  // As CLI11 takes them.
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kBadUsage;
  }
  // A command takes batches as fast as they come, so it is always starving.
  set_log_handler(
      [told = std::set<std::string>()](LogLevel level, const std::string& message) mutable {
        if (level == LogLevel::kAttention && told.insert(message).second) complain(message);
      });
  return commands.run();
}

}  // namespace

int run(std::vector<std::string> arguments, const PythonParts& python) {
  try {
    return parse_and_run(std::move(arguments), python);
  } catch (const ConfigError& error) {
    complain(error.what());
    return kBadUsage;
  } catch (const std::exception& error) {
    complain(error.what());
    return kBadData;
  }
}

}  // namespace infeed::cli
