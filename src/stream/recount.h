#pragma once

#include <cstdint>

#include "stream/parts_state.h"

// What it takes to find a place that a state lacks, and how to guess one instead.
namespace infeed {

// Of a lane that is to go on from that row, with at most the place that `saved` has for it.
double seconds_to_recount(const LanePlan& plan, const PartState& saved, std::int64_t lane,
                          std::int64_t row);

// That a lane has made when it has given so many rows, by how far the known ones have come.
double passes_at(const LanePlan& plan, const PartState& known, std::int64_t row);

LaneBookmark estimated_bookmark(const LanePlan& plan, const PartState& known, std::int64_t row);

}  // namespace infeed
