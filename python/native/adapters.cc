// What the frameworks' adapters need of a loader beyond its public interface. What the consumer
// calls for a batch that is ready keeps the GIL, which it might otherwise wait milliseconds for.

#include "bindings.h"
#include "gil.h"
#include "loader/loader_impl.h"
#include "sampling/queue_sampler.h"
#include "values.h"

namespace infeed::python {
namespace {

// A step's arrays, or the fault in its data.
struct FetchedStep {
  Outcome outcome;
};

FetchedStep fetch(const Loader& loader, std::int64_t step) {
  return {without_gil([&] { return loader.impl().engine()->fetch(step, ReadAhead::kFromHere); })};
}

nb::list arrays_of(const FetchedStep& fetched) {
  if (fetched.outcome.failure) std::rethrow_exception(fetched.outcome.failure);
  return to_arrays({{}, fetched.outcome.tensors});
}

// `deliver(step)` gives the batch or the exception that is its data's, its rows, and the seconds
// spent waiting for it and for its transfer. This gives the first of those, or None at the end.
nb::object advance(const Steps& steps, const nb::callable& deliver) {
  nb::object result = nb::none();
  steps.impl().advance([&](std::int64_t step) {
    const auto [batch, rows, wait, transfer] =
        nb::cast<std::tuple<nb::object, std::int64_t, double, double>>(deliver(step));
    result = batch;
    return Steps::Impl::Delivery{PyExceptionInstance_Check(batch.ptr()) != 0, rows, wait, transfer,
                                 wait > 0};
  });
  emit_log_messages();
  return result;
}

StallStats stall_stats(const Loader& loader) {
  return without_gil([&] { return loader.impl().engine()->stall_stats(); });
}

struct RecordQueue {
  std::shared_ptr<QueueSampler> sampler;
};

void bind_record_queue(nb::module_& module) {
  nb::class_<RecordQueue>(module, "RecordQueue")
      .def("__init__",
           [](RecordQueue* self, std::int64_t records, std::int64_t batch_size) {
             new (self) RecordQueue{std::make_shared<QueueSampler>(records, batch_size)};
           })
      .def("push",
           [](RecordQueue& queue, std::vector<std::int64_t> records, std::uint64_t seed,
              std::int64_t number) {
             return queue.sampler->push(std::move(records), make_key(seed, number));
           })
      .def("forget", [](RecordQueue& queue, std::int64_t step) { queue.sampler->forget(step); })
      .def("make_loader", [](RecordQueue& queue, const Dataset& data,
                             const std::vector<NamedField>& fields, LoaderOptions options) {
        options.on_wait = check_signals;
        return without_gil([&] {
          return Loader(std::make_shared<Loader::Impl>(
              std::make_shared<LoaderConfig>(data, fields, options, queue.sampler)));
        });
      });
  module.def("read_ahead_from", [](const Loader& loader, std::int64_t step) {
    run_without_gil([&] { loader.impl().engine()->read_ahead_from(step); });
  });
  module.def("take", [](const Loader& loader, std::int64_t step) {
    return arrays_of(
        {without_gil([&] { return loader.impl().engine()->take(step, ReadAhead::kFromHere); })});
  });
}

}  // namespace

void bind_adapters(nb::module_& module) {
  nb::class_<FetchedStep>(module, "FetchedStep").def("arrays", arrays_of);
  module.def("fetch", fetch);
  module.def("advance", advance);
  nb::class_<StallStats>(module, "StallStats")
      .def_ro("wait_fraction", &StallStats::wait_fraction)
      .def_ro("has_starved", &StallStats::has_starved)
      .def_prop_ro("rows", [](const StallStats& stats) { return stats.total.rows; })
      .def_prop_ro("wait_seconds",
                   [](const StallStats& stats) { return stats.total.wait_seconds; });
  module.def("stall_stats", stall_stats);
  module.def("bucket_of", [](const Loader& loader, std::int64_t step) {
    return loader.impl().config().sampler->shape(step).value().bucket;
  });
  module.def("tensor_shapes", [](const Loader& loader, std::size_t output) {
    return loader.impl().config().tensor_shapes(output);
  });
  bind_record_queue(module);
}

}  // namespace infeed::python
