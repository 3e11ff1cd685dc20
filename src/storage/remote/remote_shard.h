#pragma once

#include <deque>
#include <memory>
#include <string>
#include <utility>

#include "storage/remote/download.h"
#include "storage/shard.h"

namespace infeed {

// An object, which must stay as it was when it was found. Each read checks that.
class RemoteShard final : public StoredShard {
 public:
  explicit RemoteShard(std::shared_ptr<const RemoteObject> object)
      : StoredShard(object->path()), object_(std::move(object)), version_(object_->version()) {}

  std::int64_t size() const override { return object_->size; }
  Version version() const override { return version_; }
  std::string canonical_path() const override { return path(); }
  void verify() const override {}

  void read(std::int64_t offset, std::span<std::uint8_t> out) const override {
    read_object(object_, offset, out);
  }

 private:
  std::shared_ptr<const RemoteObject> object_;
  Version version_;
};

// For one thread that goes through an object from front to back. It keeps large reads under way.
class StreamedShard final : public Shard {
 public:
  explicit StreamedShard(std::shared_ptr<const RemoteObject> object) : object_(std::move(object)) {}

  std::int64_t size() const override { return object_->size; }
  void read(std::int64_t offset, std::span<std::uint8_t> out) const override;

 private:
  std::shared_ptr<const RemoteObject> object_;
  mutable std::deque<std::shared_ptr<const Download>> ahead_;
  mutable std::int64_t requested_ = 0;
};

}  // namespace infeed
