#pragma once

#include <string>
#include <vector>

#include "engine/offline/simulate.h"

// The sentences that the terminal and the page share. They hold users' text, unescaped.
namespace berth::report {

// "a, b, c and 7 more".
std::string FirstFew(std::span<const ObjectKey> pods);
std::string FirstFew(std::span<const NodeReport> nodes);

// Of nodes that fail alike.
std::string Headline(std::span<const NodeReport> nodes);
std::string Headline(const PodsByCause& group);
std::string Headline(std::span<const PodsByCause> groups);
std::string Headline(const SimulationReport& report);
std::string Headline(const SimulationReport::Pending& pending);
std::string Headline(const DrainReport& drain);
std::string Headline(const SimulationReport::Survival& survival);

// The node's reasons, without those that a second plugin repeats.
std::vector<std::string> DistinctMessages(const NodeReport& node);
std::string Phrase(const Diagnosis::Cause& cause);
std::string Phrase(const Pod& pod, const PastDecision& past);
std::string Phrase(const Fix& fix);
std::string Phrase(const PodMessage& entry);
std::string Phrase(const Unjudged& unjudged);
std::string Phrase(const SimulationReport::Rollout& rollout);
std::string Phrase(const WorkloadOutage& outage);
std::string Phrase(const Simulation::Eviction& eviction);
std::string Phrase(const SimulationReport::Spread& spread);

// The winner, and then the runners-up.
std::vector<NodeReport> BestNodesOf(const PastDecision& past);
// The nodes' names, a row for each plugin, and the totals. Empty if there are no scores.
std::vector<std::vector<std::string>> ScoreRows(const Diagnosis& diagnosis, size_t most_nodes);
std::vector<std::vector<std::string>> ScoreRows(const PastDecision& past);

// The workloads that fail, and then those that are down for a while.
std::vector<const WorkloadOutage*> WorthShowing(const SimulationReport::Survival& survival);

// Each as driver/pool/device.
std::vector<std::string> DevicesOf(const Pod& pod);
// ", with gpu-0, gpu-1". Empty if it has none.
std::string PhraseOfDevices(const Pod& pod);

}  // namespace berth::report
