#pragma once

#include <string>

#include "engine/calls.h"
#include "kube/decode/document.h"

// The JSON of kube-scheduler's extender protocol. Decoders leave their errors in the document.
namespace berth::wire {

// The names point into the document.
Offer DecodeOffer(const Field& args);
BindCall DecodeBind(const Field& args);
PreemptCall DecodePreempt(const Field& args);

// Whether the scheduler sent whole Node objects, as it does with nodeCacheCapable false.
bool HasWholeNodes(const Field& args);

// Answers in the form that `args` asked in.
std::string EncodeFilter(const FilterAnswer& answer, const Field& args);
std::string EncodePrioritize(const PrioritizeAnswer& answer);
std::string EncodePreempt(std::span<const Candidate> candidates);

}  // namespace berth::wire
