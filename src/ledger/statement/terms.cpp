#include "ledger/statement/terms.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "ledger/unpriced.h"
#include "model/error.h"

namespace yg::ledger {
namespace {

constexpr auto kMeasureNames = std::to_array<std::string_view>({"step_s", "tokens_per_s", "mfu"});

std::optional<double> positive_number(std::string_view text) {
  constexpr double kLargest = 1e15;
  double value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  const bool sound = error == std::errc() && stop == text.end() && value > 0 && value < kLargest;
  return sound ? std::optional(value) : std::nullopt;
}

bool fits_pattern(const std::string& pattern, const std::string& text) {
  return !text.empty() && fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace

Target Target::parse(std::string_view text) {
  Target target;
  std::string_view rest = text;
  if (const size_t colon = rest.rfind(':'); colon != std::string_view::npos) {
    target.pattern = rest.substr(0, colon);
    rest.remove_prefix(colon + 1);
  }
  const size_t equals = std::min(rest.find('='), rest.size());
  const auto* const measure = std::ranges::find(kMeasureNames, rest.substr(0, equals));
  const auto value = positive_number(rest.substr(std::min(equals + 1, rest.size())));
  if (measure == kMeasureNames.end() || !value || target.pattern.empty()) {
    throw InputError(fmt::format(
        "'{}' is not a target. Give step_s=7.2, tokens_per_s=1.5e6 or mfu=0.4, after 'PATTERN:' "
        "if it is for some jobs only.",
        text));
  }
  target.measure = static_cast<Measure>(measure - kMeasureNames.begin());
  target.value = *value;
  if (target.measure == Measure::kMfu && target.value > 1)
    throw InputError(fmt::format("'{}' is over 1. Give an MFU of 40% as mfu=0.4.", text));
  return target;
}

void YieldTerms::set(std::string_view name, std::string_view value, std::string_view shown) {
  if (name == "target") {
    try {
      targets.push_back(Target::parse(value));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", shown, error.what()));
    }
    return;
  }
  constexpr double kMostGpus = 10'000'000;
  const auto number = positive_number(value);
  const bool whole = name.ends_with("_gpus");
  if (!number || (whole && (*number != std::floor(*number) || *number > kMostGpus))) {
    throw InputError(fmt::format("{}: '{}' is not a {}", shown, value,
                                 whole ? "whole number from 1 to 10,000,000" : "number above 0"));
  }
  if (name == "price") price = number;
  if (name == "peak_tflops") peak_tflops = number;
  if (name == "job_gpus") job_gpus = static_cast<int>(*number);
  if (name == "host_gpus") host_gpus = static_cast<int>(*number);
}

const Target* YieldTerms::target_of(const Holder& holder) const {
  for (const Target& target : std::views::reverse(targets)) {
    if (fits_pattern(target.pattern, holder.job) || fits_pattern(target.pattern, holder.name))
      return &target;
  }
  return nullptr;
}

int YieldTerms::gpus_of(const Holder& holder) const {
  if (holder.gpus > 0) return holder.gpus;
  if (job_gpus) return *job_gpus;
  if (host_gpus && !holder.hosts.empty()) {
    return static_cast<int>(std::min<int64_t>(INT32_MAX, *host_gpus * std::ssize(holder.hosts)));
  }
  return holder.has_steps ? 1 : 0;
}

double YieldTerms::peak_of(const Holder& holder) const {
  return 1e12 *
         (std::isnan(holder.peak_tflops) ? peak_tflops.value_or(kNoValue) : holder.peak_tflops);
}

bool apply_target(const Target& target, double peak_flops, Stretch& stretch) {
  const double useful = stretch.useful();
  const double slow = stretch.slow();
  if (useful + slow == 0) return true;
  double attained = stretch.steps * target.value;
  if (target.measure == Target::Measure::kTokensPerSecond) attained = stretch.tokens / target.value;
  if (target.measure == Target::Measure::kMfu) attained = stretch.flops / peak_flops / target.value;
  if (std::isnan(attained)) return false;
  // What even its best pace falls short by has no known cause, unless a fault was always there.
  const Charge cause = unpriced_fault_of(stretch).value_or(Charge{Loss::kSlowSteps});
  stretch.charge(cause.loss, useful - attained, cause.blame);
  if (attained <= useful) return true;
  const double still_lost = std::max(0.0, useful + slow - attained);
  for (Charge& charge : stretch.charges) {
    if (is_within_steps(charge.loss) && slow > 0) charge.share *= still_lost / slow;
  }
  return true;
}

}  // namespace yg::ledger
