#include "dataset/in_memory.h"

#include <map>
#include <utility>

#include "base/random.h"

namespace infeed {
namespace {

constexpr const char* kLocation = "the table in memory";

class Values final : public Source {
 public:
  Values(const std::string& name, std::vector<Value> values)
      : Source("memory", Medium::kMemory), values_(std::move(values)) {
    summary_.location = kLocation;
    summary_.records = std::ssize(values_);
    summary_.columns = {{name}};
    identify_by_content();
  }

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    out.view(values_[wanted.record]);
  }

 private:
  std::vector<Value> values_;
};

class Slices final : public Source {
 public:
  Slices(const std::string& name, Tensor tensor)
      : Source("memory", Medium::kMemory), tensor_(std::move(tensor)) {
    summary_.location = kLocation;
    summary_.records = tensor_.shape.at(0);
    summary_.columns = {{.name = name, .has_one_type = true}};
    tensor_.shape.erase(tensor_.shape.begin());
    slice_bytes_ = tensor_.size() * size_of(tensor_.dtype);
    identify_by_content();
  }

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    const auto* first = reinterpret_cast<const std::uint8_t*>(tensor_.memory.get());
    out.set_numbers(tensor_.dtype, {first + slice_bytes_ * wanted.record, slice_bytes_});
    out.shape = tensor_.shape;
  }

 private:
  Tensor tensor_;  // With the shape of one slice.
  std::size_t slice_bytes_;
};

class ComputedColumns final : public Source {
 public:
  explicit ComputedColumns(Computation computation)
      : Source("object", Medium::kCode),
        compute_(std::move(computation.compute)),
        inputs_(std::move(computation.inputs)) {
    for (const ColumnView& input : inputs_)
      summary_.remote = summary_.remote || input.source().summary().remote;
    summary_.location = computation.location;
    summary_.identity = computation.identity;
    summary_.serial = computation.serial;
    summary_.records = computation.records;
    summary_.fingerprint = make_key(computation.records);
    for (const std::string& name : computation.columns) summary_.columns.push_back({name});
  }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    auto& results = cursor.state<Results>(this);
    const std::int64_t serial = cursor.samples.front().serial;
    results.erase(results.begin(), results.lower_bound(cursor.oldest_serial));
    if (!results.contains(serial)) {
      std::vector<Computed> made = compute_(cursor.samples);
      for (std::size_t i = 0; i < made.size(); ++i) {
        cursor.borrowed_seconds += made[i].compute_seconds;
        results[cursor.samples[i].serial] = std::move(made[i]);
      }
    }
    const Computed& result = results.at(serial);
    if (result.failure) std::rethrow_exception(result.failure);
    out.view(result.values.at(wanted.column));
    if (!summary_.identity.empty()) out.version = kUnchanging;
  }

  Version version(const Wanted& /*wanted*/, Cursor& /*cursor*/) const override {
    return kUnchanging;
  }

  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override {
    for (const ColumnView& input : inputs_) input.list_downloads(wanted.record, cursor, extents);
  }

  void visit_inputs(int /*column*/, const ColumnVisitor& use) const override {
    for (const ColumnView& input : inputs_) input.source().visit_inputs(input.index, use);
  }

 private:
  static constexpr Version kUnchanging = 1;

  using Results = std::map<std::int64_t, Computed>;  // By serial.

  decltype(Computation::compute) compute_;
  std::vector<ColumnView> inputs_;
};

}  // namespace

std::shared_ptr<const Source> column_of_values(const std::string& name, std::vector<Value> values) {
  return std::make_shared<Values>(name, std::move(values));
}

std::shared_ptr<const Source> column_of_tensor(const std::string& name, Tensor tensor) {
  return std::make_shared<Slices>(name, std::move(tensor));
}

std::shared_ptr<const Source> computed_columns(Computation computation) {
  return std::make_shared<ComputedColumns>(std::move(computation));
}

}  // namespace infeed
