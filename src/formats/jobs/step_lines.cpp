#include "formats/jobs/step_lines.h"

#include <array>
#include <cmath>

#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

constexpr std::string_view kMegatronMarker = "elapsed time per iteration";

// A field counts only with the bar that ends it, since ranks write into each other's lines.
std::optional<double> megatron_field(std::string_view line, std::string_view key) {
  std::string_view rest = text::after(line, key);
  text::take(rest, ":");
  rest = text::trim_left(rest);
  const auto value = text::take_number(rest);
  const bool whole = text::trim_left(rest).starts_with('|');
  return whole && value && std::isfinite(*value) && *value > 0 ? value : std::nullopt;
}

// " iteration  10/ 1000 | ... | elapsed time per iteration (ms): 2152.2 | global batch size: 4 |"
std::optional<StepLine> parse_megatron_step(std::string_view line) {
  const std::string_view front = text::before(line, kMegatronMarker);
  const size_t word = front.rfind("iteration ");
  if (word == front.npos) return std::nullopt;
  std::string_view counter = text::trim_left(text::after(front.substr(word), " "));
  const auto step = text::take_integer<int64_t>(counter);
  if (!step || *step < 0 || !text::take(counter, "/")) return std::nullopt;
  counter = text::trim_left(counter);

  StepLine result{.step = step, .final_step = text::take_integer<int64_t>(counter)};
  const std::string_view timing = line.substr(front.size());
  if (const auto millis = megatron_field(timing, "iteration (ms)")) {
    result.step_s = *millis / 1e3;
  } else if (const auto seconds = megatron_field(timing, "iteration (s)")) {
    result.step_s = *seconds;
  } else {
    return std::nullopt;
  }
  result.work = megatron_field(line, "global batch size").value_or(kNoValue);
  auto tflops = megatron_field(line, "(TFLOP/s/GPU)");
  if (!tflops) tflops = megatron_field(line, "TFLOPs");
  result.flops = 1e12 * tflops.value_or(kNoValue) * result.step_s;
  return result;
}

// After `key` and whatever joins it to its value in text or in JSON.
std::optional<double> logged_value(std::string_view line, std::string_view key) {
  std::string_view rest = text::after(line, key);
  text::take_while(rest, [](char c) { return c == ' ' || c == ':' || c == '=' || c == '"'; });
  const auto value = text::take_number(rest);
  constexpr double kLargest = 1e15;
  return value && *value >= 0 && *value < kLargest ? value : std::nullopt;
}

std::optional<int64_t> logged_step(std::string_view line, std::string_view key) {
  const auto value = logged_value(line, key);
  return value ? std::optional(static_cast<int64_t>(*value)) : std::nullopt;
}

// Where carriage returns were lost, a line has several bars, and the last is the newest.
std::string_view up_to_last_bar(std::string_view line) { return line.substr(0, line.rfind("%|")); }

// "| 16/400 [15:19<6:07:36, 55.00s/it]". NeMo's bar has no rate.
std::optional<StepLine> parse_bar_counters(std::string_view line) {
  line.remove_prefix(up_to_last_bar(line).size());
  std::string_view rest = text::trim_left(text::after(text::after(line, "%|"), "|"));
  StepLine result{.step = text::take_integer<int64_t>(rest)};
  if (!text::take(rest, "/")) return std::nullopt;
  result.final_step = text::take_integer<int64_t>(rest);
  if (result.step <= 0 || !result.final_step || !text::take(rest, " [")) return std::nullopt;
  double elapsed = 0;
  do {
    elapsed = 60 * elapsed + text::take_integer<uint32_t>(rest).value_or(0);
  } while (text::take(rest, ":"));
  result.elapsed = elapsed;
  rest = text::trim_left(text::after(rest, ","));
  const auto rate = text::take_number(rest);
  if (!rate || !std::isfinite(*rate) || *rate <= 0) return result;
  if (rest.starts_with("s/it")) result.step_s = *rate;
  if (rest.starts_with("it/s")) result.step_s = 1 / *rate;
  return result;
}

// HF Trainer's bar has no title, unlike those that load weights or prepare data.
std::optional<StepLine> parse_trainer_bar(std::string_view line) {
  std::string_view title = up_to_last_bar(line);
  if (title.empty() || !text::is_digit(title.back())) return std::nullopt;
  title = title.substr(0, title.find_last_not_of("0123456789 ") + 1);
  // It may follow the bar before it, or a line of losses.
  if (!title.empty() && !title.ends_with('}') && !title.ends_with("it]") && !title.ends_with("/s]"))
    return std::nullopt;
  const auto bar = parse_bar_counters(line);
  return bar && bar->step_s > 0 ? bar : std::nullopt;
}

// :::MLLOG {"time_ms": 1728322527003, "value": {"train_step_timing in s": 18.1}, ...}
std::optional<StepLine> parse_mlperf_step(std::string_view line) {
  auto seconds = logged_value(line, "\"train_step_timing in s\"");
  if (!seconds) seconds = logged_value(line, "\"train_step_time\"");
  const auto millis = logged_value(line, "\"time_ms\"");
  if (!seconds || !millis || !line.ends_with('}')) return std::nullopt;
  return StepLine{.step_s = *seconds, .time = *millis / 1e3};
}

// "... | global_step: 45 | train_step_timing in s: 47.12", the same in DLLogger's JSON, or in
// Lightning's progress bar.
std::optional<StepLine> parse_nemo_step(std::string_view line) {
  auto seconds = logged_value(line, "train_step_timing in s");
  if (!seconds) seconds = logged_value(line, "train_step_timing");
  StepLine result{.step = logged_step(line, "global_step"),
                  .work = logged_value(line, "global_batch_size").value_or(kNoValue),
                  .time = logged_value(line, "\"timestamp\"")};
  // The bar rounds the global step to three digits.
  if (const auto bar = parse_bar_counters(line)) result.step = bar->step;
  if (!seconds || !result.step) return std::nullopt;
  result.step_s = *seconds;
  return result;
}

// "step: 50  loss: 9.6672  memory: 51.88GiB(37.11%)  tps: 6,082  mfu: 28.68%"
std::optional<StepLine> parse_torchtitan_step(std::string_view line) {
  const auto step = logged_step(line, "step:");
  const bool fits = step && text::contains(line, "loss:") && !text::contains(line, "validate") &&
                    (text::contains(line, "tps:") || text::contains(line, "wps:"));
  return fits ? std::optional(StepLine{.step = step}) : std::nullopt;
}

// "steps: 10 loss: 8.1 iter time (s): 1.381 samples/sec: 46.3"
std::optional<StepLine> parse_deepspeed_pipeline_step(std::string_view line) {
  const auto step = logged_step(line, "steps:");
  const auto seconds = logged_value(line, "iter time (s)");
  if (!step || !seconds) return std::nullopt;
  return StepLine{.step = step, .step_s = *seconds};
}

// "epoch=0/micro_step=3/global_step=3, RunningAvgSamplesPerSec=291.6", or "] 0/30, SamplesPerSec="
std::optional<StepLine> parse_deepspeed_timer_step(std::string_view line) {
  auto step = logged_step(line, "global_step=");
  if (!step) step = logged_step(text::after(line, ":stop] "), "/");
  return step ? std::optional(StepLine{.step = step}) : std::nullopt;
}

// "[Rank 0] step=10, skipped=0, lr=[0.0001], mom=[(0.9, 0.95)]"
std::optional<StepLine> parse_deepspeed_progress_step(std::string_view line) {
  const auto step = logged_step(line, "] step=");
  return step ? std::optional(StepLine{.step = step}) : std::nullopt;
}

constexpr auto kStepLineStyles = std::to_array<StepLineStyle>({
    {kMegatronMarker, parse_megatron_step, 5, true},
    {":::MLLOG", parse_mlperf_step, 4},
    {"train_step_timing", parse_nemo_step, 3},
    {"memory:", parse_torchtitan_step, 3},
    {"iter time (s)", parse_deepspeed_pipeline_step, 2},
    {"SamplesPerSec=", parse_deepspeed_timer_step, 1},
    {", skipped=", parse_deepspeed_progress_step, 1},
    {"%|", parse_trainer_bar, 1},
});

}  // namespace

std::optional<FoundStepLine> find_step_line(std::string_view line) {
  for (const StepLineStyle& style : kStepLineStyles) {
    if (!text::contains(line, style.marker)) continue;
    const auto step = style.parse(line);
    if (step || style.marker_is_proof) return FoundStepLine{&style, step};
  }
  return std::nullopt;
}

}  // namespace yg
