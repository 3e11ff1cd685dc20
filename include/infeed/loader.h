#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "infeed/dataset.h"
#include "infeed/fields.h"
#include "infeed/stats.h"
#include "infeed/stream.h"
#include "infeed/tensor.h"

namespace infeed {

/// What becomes of the records that do not fill an epoch's last step.
enum class Last {
  kDrop,
  kPad,    ///< Real records fill it up, with Valid false and Index -1.
  kShort,  ///< It has fewer rows. For one rank only.
};

enum class OnError {
  kRaise,
  kSkip,  ///< A record with bad bytes is replaced like padding, and listed in the stats.
};

/// Weights that give each class of the Label field an equal share of the draws.
struct Balanced {};

/// None, a number for each record, or those that balance the classes.
using Weights = std::variant<std::monostate, std::vector<double>, Balanced>;

struct SizeBucket {
  double length;  ///< In seconds if the loader has an Audio field, and otherwise in tokens.
  /// Give it for all buckets or for none. It takes the place of the loader's.
  std::optional<std::int64_t> global_batch_size{};
};

/// For the photos whose aspect ratio is nearest to its own.
struct ImageBucket {
  transforms::Size size;
  std::optional<std::int64_t> global_batch_size{};
};

/// None, a number of lengths to choose from the data, or the buckets themselves.
using Buckets =
    std::variant<std::monostate, int, std::vector<SizeBucket>, std::vector<ImageBucket>>;

struct LoaderOptions {
  /// Give one: the rows of this rank, or of all ranks together.
  std::optional<std::int64_t> batch_size{};
  std::optional<std::int64_t> global_batch_size{};
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// By default kDrop when shuffled; otherwise kPad if there is a Valid field, else kShort.
  std::optional<Last> last{};
  /// By default from the environment of torchrun, Slurm or MPI, or else rank 0 of 1.
  std::optional<int> rank{};
  std::optional<int> world_size{};
  /// Ranks whose rows follow this one's in its batches, for a process that feeds them all.
  std::vector<int> further_ranks{};
  /// The records are divided once into this many lanes, and shuffled within them, so that a host
  /// meets the same records every epoch. 1 is a plain global shuffle. A stream's lanes each read
  /// their own runs of its files.
  std::optional<std::int64_t> lanes{};
  /// By default the fewest that keep the consumer fed, within this rank's share of the cores.
  std::optional<int> threads{};
  /// The host's memory for staging, or 0 for none. By default half of what is available.
  std::optional<std::int64_t> stage_bytes{};
  /// Keeps what is staged in this folder too, for later jobs. A stream stages nothing, but keeps up
  /// to `stage_bytes` of what it downloads here.
  std::optional<std::filesystem::path> stage_dir{};
  OnError on_error = OnError::kRaise;
  /// Mixes rows 2k and 2k + 1 of the global batch, by one of these at random for each pair. The
  /// Label field then gives float32 shares of the classes.
  std::vector<transforms::Mix> mix{};
  /// Above 1, a step is this many batches, and each tensor has that as its first dimension.
  std::int64_t stack = 1;
  /// Called every few milliseconds while a call waits for a batch. It may throw, to end the wait.
  std::function<void()> on_wait{};
  /// With weights, records are drawn at random and with replacement, whatever `shuffle` says. An
  /// epoch has as many draws as there are records, unless `steps_per_epoch` is given.
  Weights weights{};
  /// Each record that is drawn fills this many rows of one global batch, differently augmented.
  std::int64_t repeats = 1;
  /// Where an epoch ends. The next one goes on from there, so no record is left out for good.
  std::optional<std::int64_t> steps_per_epoch{};
  /// Groups a data set's rows by their longest clip or field of tokens, or by their first image's
  /// aspect ratio, and pads only to the bucket.
  Buckets buckets{};
};

/// A position in a loader's sequence of steps, and all that the sequence depends on. It holds for
/// any number of ranks. It is the same on every rank, but that of a shuffled stream has only the
/// rank's own lanes.
struct LoaderState {
  int version = 1;
  std::int64_t step = 0;  ///< The next one, counted across epochs.
  std::int64_t records = 0;
  std::string fingerprint;  ///< Of the records' names within the data set, so the data can move.
  std::int64_t global_batch_size = 0;
  bool shuffle = false;
  std::uint64_t seed = 0;
  std::int64_t lanes = 0;
  Last last = Last::kDrop;
  std::int64_t stack = 1;
  std::string weights{};  ///< A hash of them, if there are any.
  std::int64_t repeats = 1;
  std::optional<std::int64_t> steps_per_epoch{};
  std::string parts{};  ///< Of a stream or a blend, as JSON: its files, and its lanes' places.
};

/// Whether it lacks the places of some of a stream's lanes.
bool is_partial(const LoaderState& state);

/// One state with all that the ranks' states of one step hold. Throws ConfigError.
LoaderState merge_states(const std::vector<LoaderState>& states);

/// How a loader finds the places that a partial state lacks.
enum class Missing {
  kRecountIfQuick,  ///< As kRecount, but a state that would take over a minute is refused.
  kRecount,         ///< Exactly, by reading again.
  kEstimate,        ///< At once and roughly, so that some records come twice or wait for a pass.
};

/// A grid of a batch's images and spectrograms, and its tokens as text.
struct Preview {
  std::vector<std::uint8_t> png;
  std::vector<std::string> captions;  ///< Of each row: its class, if there is a Label.
  std::string text{};
  std::vector<std::vector<std::uint8_t>> clips{};  ///< A WAV file for each row, of its first wave.
};

class Steps;

/// Makes batches ahead of need. A batch depends on the data, the fields, the seed, the global
/// batch size, the lanes and the step, and on nothing else.
///
/// Any thread may call any function. Workers start with the first batch asked for, and start
/// afresh in a forked child. Asking for a batch throws DataError or StorageError if one of its
/// records cannot be read; the loader can still be used.
class Loader {
 public:
  /// Throws ConfigError for options or fields that cannot work.
  Loader(Dataset data, const std::vector<NamedField>& fields, LoaderOptions options);
  /// A shuffled stream is endless, as is a blend. An unshuffled stream ends with its data.
  Loader(Stream data, const std::vector<NamedField>& fields, LoaderOptions options);
  Loader(Blend data, const std::vector<NamedField>& fields, LoaderOptions options);
  Loader(Loader&&) noexcept = default;
  Loader& operator=(Loader&&) noexcept = default;
  ~Loader() = default;

  /// The steps of an epoch, the same on every rank. Of a stream or a blend without
  /// `steps_per_epoch` there is no such number, and it throws ConfigError.
  std::int64_t size() const;
  bool has_size() const;
  int rank() const;
  int world_size() const;
  std::int64_t batch_size() const;
  std::int64_t lanes() const;

  /// For each bucket, the shape of the first tensor that buckets shorten, or else of the first.
  std::vector<std::vector<std::int64_t>> shapes() const;

  /// The next epoch, which is fixed when its first batch is taken. Steps that are dropped after
  /// one batch, with more to come, were only a peek, and change nothing. Endless steps go on from
  /// where the last ones stopped.
  Steps epoch();

  /// Every step from `start` on, across epochs. By default from a restored state, or else from 0.
  Steps repeat(std::optional<std::int64_t> start = {});

  /// The batch of any step, counted across epochs. It leaves the loader's position as it is.
  Batch batch(std::int64_t step);

  /// The first rows of that batch as the model will see them, but for the scale of a Normalize.
  /// Throws ConfigError if there are neither images nor tokens.
  Preview preview(std::int64_t step = 0, int count = 32);

  /// Makes `epoch` the next one. A position restored within it is kept. It does nothing to endless
  /// steps, or while the end of an unshuffled stream has not been met.
  void set_epoch(std::int64_t epoch);

  /// The position after the batches handed over, or before `step` for a caller that reads ahead.
  LoaderState state(std::optional<std::int64_t> step = {}) const;

  /// The next epoch() goes on from `state`. Throws ConfigError, showing both sides, if the state
  /// is of another sequence of steps.
  void load_state(const LoaderState& state);
  void load_state(const LoaderState& state, Missing missing);

  Stats stats() const;

  /// Tells the stats of time that the consumer spent copying a batch to its device.
  void add_transfer_time(double seconds);

  /// Records what each thread does, until stop_trace() gives it in Chrome's trace format.
  void start_trace();
  std::string stop_trace();

  /// Stops the threads and frees the memory. Batches already handed over stay intact.
  void close();

  /// For infeed's own use.
  class Impl;
  explicit Loader(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

/// A run of steps, for a range-based for loop or for next(). It keeps its loader alive.
/// One thread at a time.
class Steps {
 public:
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Steps& steps) : steps_(&steps), batch_(steps.next()) {}

    const Batch& operator*() const { return batch_.value(); }
    Iterator& operator++() {
      batch_.reset();
      batch_ = steps_->next();
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

   private:
    Steps* steps_;
    std::optional<Batch> batch_;
  };

  Steps(Steps&& other) noexcept;
  Steps& operator=(Steps&& other) noexcept;
  ~Steps();

  /// The next batch, or nothing at the end. After an error in the data it goes on with the step
  /// after the one that failed.
  std::optional<Batch> next();

  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

  /// For infeed's own use.
  class Impl;
  Impl& impl() const { return *impl_; }

 private:
  friend class Loader;
  explicit Steps(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace infeed
