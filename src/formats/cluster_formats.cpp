#include "formats/fabric/adapters.h"
#include "formats/fabric/ethtool.h"
#include "formats/fabric/flows.h"
#include "formats/fabric/forwarding_tables.h"
#include "formats/fabric/iblinkinfo.h"
#include "formats/fabric/ibnetdiscover.h"
#include "formats/fabric/lldp.h"
#include "formats/fabric/port_counters.h"
#include "formats/format_table.h"
#include "formats/inventory/inventory.h"
#include "formats/kubernetes/objects.h"
#include "formats/outages/outage_log.h"
#include "formats/slurm/queue_tables.h"
#include "formats/slurm/sacct.h"
#include "formats/slurm/scontrol.h"
#include "formats/slurm/slurm_json.h"
#include "formats/slurm/topology_conf.h"

namespace yg {

std::vector<Format> cluster_formats() {
  return {
      {"sacct", sniff_sacct, read_sacct, "JobID State"},
      {"squeue", sniff_squeue, read_squeue},
      {"sinfo", sniff_sinfo, read_sinfo},
      {"scontrol", sniff_scontrol, read_scontrol},
      {"slurm-json", sniff_slurm_json, read_slurm_json},
      {"slurm-topology", sniff_topology_conf, read_topology_conf},
      {"kubernetes", sniff_kubernetes_json, read_kubernetes_json},
      {"kubernetes", sniff_kubernetes_yaml, read_kubernetes_yaml},
      {"ibnetdiscover", sniff_ibnetdiscover, read_ibnetdiscover},
      {"iblinkinfo", sniff_iblinkinfo, read_iblinkinfo},
      {"ibqueryerrors", sniff_ibqueryerrors, read_ibqueryerrors},
      {"perfquery", sniff_perfquery, read_perfquery},
      {"ib-routes", sniff_forwarding_tables, read_forwarding_tables},
      {"ibstat", sniff_ibstat, read_ibstat},
      {"ib-sysfs", sniff_infiniband_sysfs, read_infiniband_sysfs},
      {"ibdev2netdev", sniff_adapter_names, read_adapter_names},
      {"ethtool", sniff_ethtool, read_ethtool},
      {"lldp", sniff_lldp, read_lldp},
      {"lldp", sniff_lldp_json, read_lldp_json},
      {"flows", sniff_flows, read_flows, "src dst bytes"},
      {"inventory", sniff_inventory_table, read_inventory_table, "host rack"},
      {"inventory", sniff_inventory_toml, read_inventory_toml},
      {"outages", sniff_outage_json, read_outage_json},
      {"outages", sniff_outage_table, read_outage_table, "host state time"},
  };
}

}  // namespace yg
