#include "dataset/parsed_index.h"

#include <unistd.h>

#include "base/fail.h"
#include "base/parallel.h"

namespace infeed {

ParsedIndex::ParsedIndex(std::string_view name, const std::function<void(Writer&)>& parse)
    : shared_(name, {.fill =
                         [&](const Descriptor& file) {
                           Writer writer;
                           parse(writer);
                           if (!file.write_at(BuiltOnce::kContent, writer.bytes_))
                             fail<StorageError>(
                                 "An index could not be kept ({}). Free some memory.",
                                 last_error());
                         },
                     .on_wait = WhileWaiting::call}),
      size_(::lseek(shared_.file().get(), 0, SEEK_END)),
      mapping_(map_read_only(shared_.file(), size_)) {}

}  // namespace infeed
