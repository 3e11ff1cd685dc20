#pragma once

#include <optional>

#include "field/field.h"

namespace infeed {

// A CausalLM of a column that holds ids, in which `eos` marks where documents end.
std::shared_ptr<const FieldWriter> make_id_writer(const Table& table, const CausalLM& field,
                                                  std::optional<std::uint32_t> eos);

}  // namespace infeed
