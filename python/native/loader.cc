#include "infeed/loader.h"

#include <nanobind/ndarray.h>

#include "bindings.h"
#include "gil.h"
#include "loader/launcher.h"
#include "loader/loader_impl.h"
#include "values.h"

namespace infeed::python {
namespace {

template <class T>
using Maybe = std::optional<T>;

using Reals = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

nb::dict to_dict(const Stats& stats) {
  nb::list skipped;
  for (const auto& [record, path, cause] : stats.skipped) {
    skipped.append(nb::make_tuple(record, path, to_message(cause)));
  }
  nb::dict values;
  values["steps"] = stats.steps;
  values["samples_per_second"] = stats.samples_per_second;
  values["wait_fraction"] = stats.wait_fraction;
  values["transfer_fraction"] = stats.transfer_fraction;
  values["bottleneck"] = name_of(stats.bottleneck);
  values["advice"] = stats.advice;
  values["threads"] = stats.threads;
  values["records"] = stats.records;
  values["staged_records"] = stats.staged_records;
  values["staged_bytes"] = stats.staged_bytes;
  values["skipped"] = skipped;
  values["truncated"] = stats.truncated;
  values["tokens"] = stats.tokens;
  values["tokens_per_second"] = stats.tokens_per_second;
  values["padding_fraction"] = stats.padding_fraction;
  values["cut_tokens"] = stats.cut_tokens;
  values["skipped_records"] = stats.skipped_records;
  values["rows_without_loss"] = stats.rows_without_loss;
  values["dropped_rows"] = stats.dropped_rows;
  values["clamped_boxes"] = stats.clamped_boxes;
  values["empty_boxes"] = stats.empty_boxes;
  values["excess_boxes"] = stats.excess_boxes;
  values["audio_seconds"] = stats.audio_seconds;
  values["audio_padding_fraction"] = stats.audio_padding_fraction;
  values["overstated_durations"] = stats.overstated_durations;
  nb::list parts;
  for (const auto& [rows, passes] : stats.parts) parts.append(nb::make_tuple(rows, passes));
  values["parts"] = parts;
  values["_text"] = to_message(to_string(stats));
  return values;
}

void bind_options(nb::module_& module) {
  nb::enum_<Last>(module, "Last")
      .value("drop", Last::kDrop)
      .value("pad", Last::kPad)
      .value("short", Last::kShort);
  nb::enum_<OnError>(module, "OnError")
      .value("raise", OnError::kRaise)
      .value("skip", OnError::kSkip);
  bind_struct<SizeBucket, double, Maybe<std::int64_t>>(module, "SizeBucket");
  bind_struct<ImageBucket, transforms::Size, Maybe<std::int64_t>>(module, "ImageBucket");
  bind_struct<LoaderOptions>(module, "LoaderOptions")
      .def_rw("batch_size", &LoaderOptions::batch_size)
      .def_rw("global_batch_size", &LoaderOptions::global_batch_size)
      .def_rw("shuffle", &LoaderOptions::shuffle)
      .def_rw("seed", &LoaderOptions::seed)
      .def_rw("last", &LoaderOptions::last)
      .def_rw("rank", &LoaderOptions::rank)
      .def_rw("world_size", &LoaderOptions::world_size)
      .def_rw("further_ranks", &LoaderOptions::further_ranks)
      .def_rw("lanes", &LoaderOptions::lanes)
      .def_rw("threads", &LoaderOptions::threads)
      .def_rw("stage_bytes", &LoaderOptions::stage_bytes)
      .def_rw("stage_dir", &LoaderOptions::stage_dir)
      .def_rw("on_error", &LoaderOptions::on_error)
      .def_rw("mix", &LoaderOptions::mix)
      .def_rw("stack", &LoaderOptions::stack)
      .def_rw("repeats", &LoaderOptions::repeats)
      .def_rw("steps_per_epoch", &LoaderOptions::steps_per_epoch)
      .def_rw("buckets", &LoaderOptions::buckets)
      .def("balance", [](LoaderOptions& options) { options.weights = Balanced(); })
      .def("set_weights", [](LoaderOptions& options, const Reals& weights) {
        options.weights = std::vector(weights.data(), weights.data() + weights.size());
      });
  bind_struct<RankInfo, int, int, std::string>(module, "RankInfo")
      .def_ro("rank", &RankInfo::rank)
      .def_ro("world_size", &RankInfo::world_size)
      .def_ro("origin", &RankInfo::origin);
  module.def("launcher_rank", [] { return without_gil(launcher_rank); });
  module.def("resolve_rank", resolve_rank);
}

void bind_state(nb::module_& module) {
  bind_struct<LoaderState>(module, "LoaderState")
      .def_rw("version", &LoaderState::version)
      .def_rw("step", &LoaderState::step)
      .def_rw("records", &LoaderState::records)
      .def_rw("fingerprint", &LoaderState::fingerprint)
      .def_rw("global_batch_size", &LoaderState::global_batch_size)
      .def_rw("shuffle", &LoaderState::shuffle)
      .def_rw("seed", &LoaderState::seed)
      .def_rw("lanes", &LoaderState::lanes)
      .def_rw("last", &LoaderState::last)
      .def_rw("stack", &LoaderState::stack)
      .def_rw("weights", &LoaderState::weights)
      .def_rw("repeats", &LoaderState::repeats)
      .def_rw("steps_per_epoch", &LoaderState::steps_per_epoch)
      .def_rw("parts", &LoaderState::parts);
  nb::enum_<Missing>(module, "Missing")
      .value("recount_if_quick", Missing::kRecountIfQuick)
      .value("recount", Missing::kRecount)
      .value("estimate", Missing::kEstimate);
  module.def("is_partial", is_partial);
  module.def("merge_states", merge_states);
}

auto bookmark_of(const Loader& loader) {
  const Bookmark mark =
      loader.impl().with_position([](Position& position) { return position.bookmark(); });
  return std::tuple(mark.handed, mark.next, mark.restored);
}

void set_bookmark(const Loader& loader, std::int64_t handed, std::int64_t next,
                  Maybe<std::int64_t> restored) {
  loader.impl().with_position(
      [&](Position& position) { position.set_bookmark({handed, next, restored}); });
}

nb::tuple preview_of(Loader& loader, std::int64_t step, int count) {
  const Preview preview = without_gil([&] { return loader.preview(step, count); });
  nb::list captions;
  for (const std::string& caption : preview.captions) captions.append(caption);
  nb::list clips;
  for (const auto& clip : preview.clips) clips.append(nb::bytes(clip.data(), clip.size()));
  return nb::make_tuple(nb::bytes(preview.png.data(), preview.png.size()), captions, preview.text,
                        nb::tuple(clips));
}

// The package refuses a user's Index of a stream itself, since the adapters add one.
Loader make_loader(const LoaderData& data, const std::vector<NamedField>& fields,
                   LoaderOptions options) {
  options.on_wait = check_signals;
  return without_gil([&] {
    return Loader(
        std::make_shared<Loader::Impl>(std::make_shared<LoaderConfig>(data, fields, options)));
  });
}

}  // namespace

void bind_loader(nb::module_& module) {
  bind_options(module);
  bind_state(module);
  nb::class_<Steps>(module, "Steps").def("next", [](Steps& steps) -> nb::object {
    const Maybe<Batch> batch = without_gil([&] { return steps.next(); });
    return batch ? nb::object(to_arrays(*batch)) : nb::none();
  });
  module.def("make_loader", make_loader);
  module.attr("NO_INDEX_OF_STREAMS") = kNoIndexOfStreams;
  nb::class_<Loader>(module, "Loader")
      .def("size", &Loader::size)
      .def("rank", &Loader::rank)
      .def("world_size", &Loader::world_size)
      .def("batch_size", &Loader::batch_size)
      .def("lanes", &Loader::lanes)
      .def("shapes", &Loader::shapes)
      .def("epoch", &Loader::epoch)
      .def("repeat", &Loader::repeat)
      .def("batch",
           [](Loader& loader, std::int64_t step) {
             return to_arrays(without_gil([&] { return loader.batch(step); }));
           })
      .def("preview", preview_of)
      .def("set_epoch", &Loader::set_epoch)
      .def("has_size", &Loader::has_size)
      .def("state",
           [](const Loader& loader, Maybe<std::int64_t> step) {
             return without_gil([&] { return loader.state(step); });
           })
      .def("load_state",
           [](Loader& loader, const LoaderState& state, Missing missing) {
             run_without_gil([&] { loader.load_state(state, missing); });
           })
      .def("bookmark", bookmark_of)
      .def("set_bookmark", set_bookmark)
      .def(
          "stats",
          [](const Loader& loader) { return to_dict(without_gil([&] { return loader.stats(); })); })
      .def("add_transfer_time", &Loader::add_transfer_time)
      .def("start_trace", &Loader::start_trace)
      .def("stop_trace", &Loader::stop_trace)
      .def("close", [](Loader& loader) { run_without_gil([&] { loader.close(); }); });
}

}  // namespace infeed::python
