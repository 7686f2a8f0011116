#pragma once

#include <vector>

#include "model/cluster_observations.h"
#include "model/observations.h"
#include "series/series_store.h"
#include "series/step_table.h"

namespace yg {

// Everything that readers said, before any of it is joined.
struct Observed {
  SeriesStore series;
  std::vector<JobRecord> jobs;
  StepTables steps;
  std::vector<JobEvent> job_events;
  std::vector<HostEvent> host_events;
  std::vector<Cable> cables;
  std::vector<NodeTopology> topologies;
  std::vector<CollectiveDump> dumps;
  std::vector<CollectiveFact> collective_facts;
  std::vector<PortReading> port_readings;
  std::vector<ForwardingTable> forwarding_tables;
  std::vector<FlowRecord> flows;
  std::vector<HostGroup> host_groups;
  std::vector<NodeRecord> nodes;
  std::vector<PodRecord> pods;
  std::vector<InventoryEntry> inventory;
  std::vector<VolumeLayout> volumes;

  void add(const ClusterFact& fact);
  // Sorts everything, so that the order of arrival changes nothing.
  void seal();
};

}  // namespace yg
