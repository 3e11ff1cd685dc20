#pragma once

#include <string>
#include <vector>

#include "field/field.h"
#include "infeed/loader.h"

namespace infeed {

// Of the first `count` rows. `outputs` are the writers' as the batch has them. Throws ConfigError.
Preview make_preview(const FieldWriters& writers, const std::vector<RowSpec>& outputs,
                     const Batch& batch, int count);

// Those rows' pieces as text, for each field of tokens. One that has no tokenizer uses `spare`.
std::string describe_tokens(const FieldWriters& writers, const Batch& batch, int count,
                            const Tokenizer* spare = nullptr);

}  // namespace infeed
