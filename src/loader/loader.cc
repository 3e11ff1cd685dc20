#include "infeed/loader.h"

#include <cmath>
#include <utility>

#include "base/fail.h"
#include "field/preview.h"
#include "loader/bottleneck.h"
#include "loader/loader_impl.h"
#include "sampling/state.h"

namespace infeed {
namespace {

Tally tally_at_start(const LoaderConfig& config) {
  Messages messages;
  Tally tally(config, messages);
  emit(config, messages);
  return tally;
}

Stats stats_before_start(const Tally& tally) {
  Stats stats = make_stats({}, {});
  tally.fill(stats);
  return stats;
}

void check_no_index(const LoaderConfig& config, const std::vector<NamedField>& fields) {
  for (const NamedField& named : fields) {
    if (config.has_streams && std::holds_alternative<Index>(named.field))
      fail<ConfigError>("{}", kNoIndexOfStreams);
  }
}

}  // namespace

Loader::Impl::Impl(std::shared_ptr<const LoaderConfig> config)
    : config_(std::move(config)),
      at_start_(tally_at_start(*config_)),
      position_(config_->sampler->steps_per_epoch(), config_->sampler->is_endless()) {}

std::shared_ptr<Engine> Loader::Impl::engine() {
  std::shared_ptr<Engine> made;
  std::unique_lock lock(process_->mutex);
  if (!process_->engine && !final_stats_) {
    lock.unlock();  // It may wait for storage, or for another process.
    made = std::make_shared<Engine>(config_, at_start_);
    lock.lock();
  }
  if (final_stats_) fail<Error>("The loader is closed. Build a new one.");
  if (!process_->engine) process_->engine = std::move(made);
  return process_->engine;
}

Batch Loader::Impl::to_batch(Outcome outcome) const {
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  return {config_->names, std::move(outcome.tensors)};
}

Batch Loader::Impl::batch(std::int64_t step) {
  check_step("step", step);
  std::unique_lock lock(process_->mutex);
  const bool in_sequence = std::exchange(last_asked_, step) == step - 1;
  lock.unlock();
  return to_batch(engine()->take(step, in_sequence ? ReadAhead::kFromHere : ReadAhead::kAsBefore));
}

Stats Loader::Impl::stats() {
  std::unique_lock lock(process_->mutex);
  Stats stats = process_->engine ? process_->engine->stats()
                                 : final_stats_.value_or(stats_before_start(at_start_));
  const std::int64_t step = position_.step();
  lock.unlock();
  stats.parts = config_->sampler->part_stats(step);
  return stats;
}

void Loader::Impl::load_state(const LoaderState& state, Missing missing) {
  const Sampler& sampler = *config_->sampler;
  const Source::Summary& data = config_->table().summary();
  if (state.parts.empty() && !data.correction.empty() &&
      state.fingerprint != sampler.state(0).fingerprint) {
    fail<ConfigError>(
        "The state is of other data than {}, or of an earlier infeed, which misread it: {}. Start "
        "again, or start an epoch with set_epoch().",
        data.location, data.correction);
  }
  const std::int64_t step = sampler.restore(state, missing);
  std::shared_ptr<Engine> running;
  with_position([&](Position& position) {
    position.restore(step);
    running = process_->engine;
  });
  if (running && config_->has_streams) running->drop_steps_ahead();
}

void Loader::Impl::close() {
  Stats last = stats();
  std::unique_lock lock(process_->mutex);
  final_stats_ = std::move(last);
  const std::shared_ptr<Engine> engine = std::move(process_->engine);
  lock.unlock();
  if (!engine) return;
  engine->stop();
  lock.lock();
  final_trace_ = engine->stop_trace();
}

std::string Loader::Impl::stop_trace() {
  if (const std::scoped_lock lock(process_->mutex); !final_trace_.empty()) return final_trace_;
  return engine()->stop_trace();
}

Loader::Loader(Dataset data, const std::vector<NamedField>& fields, LoaderOptions options)
    : impl_(std::make_shared<Impl>(
          std::make_shared<LoaderConfig>(std::move(data), fields, std::move(options)))) {}

Loader::Loader(Stream data, const std::vector<NamedField>& fields, LoaderOptions options)
    : impl_(std::make_shared<Impl>(
          std::make_shared<LoaderConfig>(std::move(data), fields, std::move(options)))) {
  check_no_index(impl_->config(), fields);
}

Loader::Loader(Blend data, const std::vector<NamedField>& fields, LoaderOptions options)
    : impl_(std::make_shared<Impl>(
          std::make_shared<LoaderConfig>(std::move(data), fields, std::move(options)))) {
  check_no_index(impl_->config(), fields);
}

bool Loader::has_size() const {
  const LoaderConfig& config = impl_->config();
  return config.options.steps_per_epoch || (!config.has_streams && !config.sampler->is_endless());
}

std::int64_t Loader::size() const {
  if (has_size()) return impl_->config().sampler->steps_per_epoch();
  fail<ConfigError>("{} Pass steps_per_epoch to give it one, or give a trainer its max_steps.",
                    impl_->config().sampler->is_endless()
                        ? "A shuffled stream or a blend is endless, so its loader has no length."
                        : "A stream is not counted ahead, so its loader has no length.");
}

int Loader::rank() const { return impl_->config().own.rank; }
int Loader::world_size() const { return impl_->config().own.world_size; }
std::int64_t Loader::batch_size() const {
  return impl_->config().global_batch_size / world_size() * impl_->config().own.ranks();
}
std::int64_t Loader::lanes() const { return state(0).lanes; }

std::vector<std::vector<std::int64_t>> Loader::shapes() const {
  const LoaderConfig& config = impl_->config();
  auto shown = std::ranges::find(
      config.outputs, config.bucket_shape(0).size ? Role::kImage : Role::kAudio, &RowSpec::role);
  if (shown == config.outputs.end())
    shown = std::ranges::find_if(
        config.outputs, [](const RowSpec& output) { return output.length_axis.has_value(); });
  return config.tensor_shapes(shown != config.outputs.end() ? shown - config.outputs.begin() : 0);
}

Batch Loader::batch(std::int64_t step) { return impl_->batch(step); }

Preview Loader::preview(std::int64_t step, int count) {
  return make_preview(impl_->config().parts[0].writers, impl_->config().outputs, batch(step),
                      count);
}

void Loader::set_epoch(std::int64_t epoch) {
  check_step("epoch", epoch,
             kLastStep / std::max<std::int64_t>(impl_->config().sampler->steps_per_epoch(), 1));
  impl_->with_position([&](Position& position) { position.set_epoch(epoch); });
}

LoaderState Loader::state(std::optional<std::int64_t> step) const {
  return impl_->config().sampler->state(
      step ? *step : impl_->with_position([](Position& position) { return position.step(); }));
}

void Loader::load_state(const LoaderState& state) { load_state(state, Missing::kRecountIfQuick); }

void Loader::load_state(const LoaderState& state, Missing missing) {
  impl_->load_state(state, missing);
}

Stats Loader::stats() const { return impl_->stats(); }

void Loader::add_transfer_time(double seconds) {
  if (!std::isfinite(seconds) || seconds < 0)
    fail<ConfigError>("A transfer cannot take {} seconds.", seconds);
  impl_->engine()->add_transfer_time(seconds);
}

void Loader::start_trace() { impl_->engine()->start_trace(); }
std::string Loader::stop_trace() { return impl_->stop_trace(); }
void Loader::close() { impl_->close(); }

}  // namespace infeed
