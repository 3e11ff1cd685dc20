#include <fmt/format.h>

#include <functional>
#include <utility>

#include "base/log.h"
#include "infeed/loader.h"
#include "loader/loader_impl.h"
#include "sampling/state.h"

namespace infeed {

Steps::Impl::~Impl() {
  if (iteration_) loader_->with_position([&](Position& position) { position.leave(*iteration_); });
}

std::optional<Batch> Steps::Impl::next() {
  Outcome outcome;
  const bool found = advance([&](std::int64_t step) {
    const double start = seconds_now();
    outcome = loader_->engine()->fetch(step, ReadAhead::kFromHere);
    return Delivery{outcome.failure != nullptr, outcome.rows, seconds_now() - start, 0,
                    outcome.waited};
  });
  return found ? std::optional(loader_->to_batch(std::move(outcome))) : std::nullopt;
}

bool Steps::Impl::advance(const std::function<Delivery(std::int64_t)>& deliver) {
  if (!iteration_) iteration_ = loader_->with_position(begin_);
  Iteration& iteration = *iteration_;
  const std::int64_t step = iteration.step;
  if (step >= iteration.end) return false;
  const Delivery delivery = deliver(step);
  if (delivery.failed) {
    loader_->with_position([&](Position& position) { position.pass_over(iteration); });
    return true;
  }
  const std::shared_ptr<Engine> engine = loader_->engine();
  hand_over(iteration);
  if (delivery.transfer_seconds > 0) engine->add_transfer_time(delivery.transfer_seconds);
  engine->note_handover({step, delivery.rows, delivery.wait_seconds, delivery.waited});
  return true;
}

void Steps::Impl::hand_over(Iteration& iteration) {
  constexpr int kSuspiciousPeeks = 8;
  const int peeks = loader_->with_position([&](Position& position) {
    position.hand_over(iteration);
    return position.peeks_in_a_row();
  });
  if (peeks != kSuspiciousPeeks) return;
  log(LogLevel::kAttention,
      fmt::format(
          "The last {} iterations each took one batch and were dropped, so all gave the "
          "same batch. Keep one iterator, such as loader.repeat(), and call next() on that.",
          peeks));
}

Steps Loader::epoch() {
  return Steps(std::make_unique<Steps::Impl>(impl_, &Position::begin_epoch));
}

Steps Loader::repeat(std::optional<std::int64_t> start) {
  if (start) check_step("start_step", *start);
  return Steps(std::make_unique<Steps::Impl>(
      impl_, [start](Position& position) { return position.begin_endless(start); }));
}

Steps::Steps(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Steps::Steps(Steps&& other) noexcept = default;
Steps& Steps::operator=(Steps&& other) noexcept = default;
Steps::~Steps() = default;

std::optional<Batch> Steps::next() { return impl_->next(); }

}  // namespace infeed
