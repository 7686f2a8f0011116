#include "formats/host/kernel_messages.h"

#include <array>

#include "formats/text/numbers.h"
#include "formats/text/pattern_table.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

struct KernelMessageRule {
  std::string_view kind;
  // May have the groups `pci`, `device` and `code`. With no `pci`, the first address serves.
  std::string_view pattern;
};

// The first that fits decides.
constexpr auto kKernelMessageRules = std::to_array<KernelMessageRule>({
    {"xid", R"(NVRM: Xid \((?:PCI:)?(?P<pci>[[:xdigit:]:.]+)[^)]*\): (?P<code>\d+))"},
    // An SXid's further lines repeat its code. "Severity 1" is fatal, and "Data" does not say.
    {"sxid-data", R"(SXid \(\S+\): \d+, Data )"},
    {"sxid-non-fatal",
     R"((?:(?P<device>nvidia-nvswitch\d+): )?SXid \((?:PCI:)?(?P<pci>[[:xdigit:]:.]+)\): )"
     R"((?P<code>\d+), (?:(?i:non-?fatal)|Severity 0))"},
    {"sxid", R"((?:(?P<device>nvidia-nvswitch\d+): )?SXid \((?:PCI:)?(?P<pci>[[:xdigit:]:.]+)\): )"
             R"((?P<code>\d+))"},
    {"sxid", R"(detected NVSwitch fatal error (?P<code>\d+)(?:.* physical id (?P<device>\d+))?)"},
    {"sxid-non-fatal",
     R"(detected NVSwitch non-fatal error (?P<code>\d+)(?:.* physical id (?P<device>\d+))?)"},
    {"fabric-manager-stopped", R"([Aa]borting [Ff]abric [Mm]anager)"},
    {kGpuIdentityMessage, R"(NVRM: GPU at (?:PCI:)?\S+ (?P<device>GPU-[[:xdigit:]-]+))"},
    {"gpu-lost", R"(NVRM: .*fallen off the bus|NVRM: GPU \S+ RmInitAdapter failed)"},
    {"gpu-lost", R"(amdgpu.*(?:device lost from bus|GPU reset\(\d+\) failed))"},
    {"gpu-uncorrected", R"(amdgpu.*\b[1-9]\d* (?:new )?uncorrectable hardware errors detected in )"
                        R"(\w+ block)"},
    {"gpu-reset", R"(amdgpu.*GPU reset begin)"},

    // The root port reports, and names the device at fault last.
    {"pcie-corrected", R"(AER: (?:Multiple )?Correct(?:ed|able) error (?:message )?received)"
                       R"((?::| from) (?P<pci>[[:xdigit:]:]+\.\d)?)"},
    {"pcie-error", R"(AER: (?:Multiple )?Uncorrect(?:ed|able) \(.*\) error (?:message )?received)"
                   R"((?::| from) (?P<pci>[[:xdigit:]:]+\.\d)?)"},
    {"pcie-corrected", R"(PCIe Bus Error: severity=Correct)"},
    {"pcie-error", R"(PCIe Bus Error: severity=Uncorrect|DPC: containment event)"},
    {"slot-down", R"(pciehp.*Slot\(.*\): (?:Link Down|Card not present))"},

    {kDriverStartMessage, R"(mlx[45]_core \S+ firmware version: )"},
    {"link-down", R"((?:^| )(?P<device>[a-z][\w.-]*):? (?:NIC Link|Port:? \d+ [Ll]ink) )"
                  R"((?:is )?(?i:down)\b)"},
    {"link-up", R"((?:^| )(?P<device>[a-z][\w.-]*):? (?:NIC Link|Port:? \d+ [Ll]ink) )"
                R"((?:is )?(?i:up|active)\b)"},
    {"link-down", R"((?:^| )(?P<device>[a-z][\w.-]*): [Ll]ink (?:is )?(?i:down)\b)"},
    {"link-up", R"((?:^| )(?P<device>[a-z][\w.-]*): [Ll]ink (?:is )?(?i:up)\b)"},
    {"link-down", R"(\(slave (?P<device>[\w.-]+)\): link status definitely down)"},
    {"link-up", R"(\(slave (?P<device>[\w.-]+)\): link status definitely up)"},
    {"link-down", R"(mlx5_core.*Port module event.*Cable unplugged)"},
    {"nic-error", R"(NETDEV WATCHDOG: (?P<device>[\w.-]+) .*timed out)"},
    {"nic-error", R"((?P<device>[\w.-]+): NETDEV WATCHDOG: .*timed out)"},
    {"nic-error", R"(mlx5_core \S+(?: (?P<device>[\w.-]+):)? .*(?:health compromised|)"
                  R"([Ff]atal error \d+ detected|Health issue observed|firmware internal error|)"
                  R"(TX timeout detected|Cable error|High [Tt]emperature|)"
                  R"(timeout\. Will cause a leak|PCI slot is unavailable))"},

    {"disk-interrupt-lost", R"(nvme (?P<device>nvme\d+): I/O .*timeout, completion polled)"},
    {"disk-error", R"(nvme (?P<device>nvme\d+): (?:I/O .*timeout|controller is down|)"
                   R"(Device not ready|Removing after probe failure|Disabling device after))"},
    {"disk-error", R"((?:I/O|medium|target) error, dev (?P<device>(?:nvme|sd|vd|xvd|md|dm-)\w+))"},
    {"disk-error", R"(Buffer I/O error on dev(?:ice)? (?P<device>(?:nvme|sd|vd|xvd|md|dm-)\w+))"},
    {"disk-error", R"(EXT4-fs error \(device (?P<device>[\w-]+)\))"},
    {"disk-error",
     R"(XFS \((?P<device>[\w-]+)\): (?:metadata I/O error|[Ll]og I/O [Ee]rror|Corruption))"},
    {"disk-error", R"(md/raid\d*:\w+: Disk failure on (?P<device>\w+))"},
    {"filesystem-stall", R"(nfs: server (?P<device>\S+) not responding)"},
    {"filesystem-stall",
     R"(Lustre(?:Error)?: .*Connection to (?P<device>\w+-(?:OST|MDT)[[:xdigit:]]{4}).* was lost)"},
    {"filesystem-stall", R"(Lustre(?:Error)?: .*(?:Connection to \S+ .*was lost|was evicted by|)"
                         R"(Request sent has timed out))"},

    {"oom-kill", R"([Oo]ut of memory(?: \(.*\))?: Kill(?:ed)? process|oom-kill:constraint=)"},
    {"cpu-throttle", R"(CPU\d+: (?:Core|Package) temperature (?:is )?above threshold)"},
    {"memory-error", R"(EDAC \w*MC\d+: \d+ [CU]E |Memory failure: 0x|)"
                     R"(mce: Uncorrected hardware memory error|)"
                     R"(\[Hardware Error\]: +section_type: memory error)"},
    {"kernel-stall", R"(soft lockup - CPU#|[Ww]atchdog detected hard LOCKUP|)"
                     R"(rcu_\w+ (?:self-)?detected (?:expedited )?stall|)"
                     R"(INFO: task .* blocked for more than \d+ seconds)"},
    {"kernel-panic", R"(Kernel panic - not syncing|kernel BUG at |BUG: unable to handle |)"
                     R"(BUG: kernel NULL pointer dereference)"},
    {"boot", R"(^Linux version \d)"},
});

std::string_view first_pci_address(std::string_view message) {
  static constexpr std::array<std::string_view, 1> kPattern = {
      R"((?P<pci>[[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}(?:\.\d)?))"};
  static const text::PatternTable kTable(kPattern);
  const auto match = kTable.match(message);
  return match ? match->group("pci") : std::string_view();
}

}  // namespace

std::optional<HostEvent> parse_kernel_message(std::string_view message) {
  constexpr size_t kMaxTextBytes = 400;
  static const auto kTable = text::PatternTable::of(kKernelMessageRules);
  const auto match = kTable.match(message);
  if (!match) return std::nullopt;
  const std::string_view pci = match->group("pci");
  return HostEvent{.kind = std::string(kKernelMessageRules.at(match->index).kind),
                   .pci_address = std::string(pci.empty() ? first_pci_address(message) : pci),
                   .device = text::printable(match->group("device")),
                   .code = text::to_integer(match->group("code")),
                   .text = text::excerpt(message, kMaxTextBytes)};
}

}  // namespace yg
