// What the job itself writes about its progress.

#include <cmath>
#include <utility>

#include "sim/output/files.h"
#include "sim/output/output_file.h"

namespace yg::sim {
namespace {

std::string log_time(Time time) { return TimeZone().format(std::floor(time), "%Y-%m-%d %H:%M:%S"); }

// How a job that has ended says so.
void write_last_words(OutputFile& out, const World& world) {
  const Job& job = world.job;
  if (job.allocation.held.to > world.period.to) return;
  if (job.requeue && !job.stall) {
    out.print("slurmstepd: error: *** JOB {} ON {} CANCELLED AT {} DUE TO PREEMPTION ***\n",
              job.allocation.id, world.cluster.host_name_of_rank(0),
              TimeZone().format(job.allocation.held.to, "%Y-%m-%dT%H:%M:%S"));
    return;
  }
  if (!job.stall) {
    out.print("[after training is done] datetime: {} \n", log_time(job.allocation.held.to));
    return;
  }
  const int rank = job.stall->ranks.first;
  const std::string& host = world.cluster.host_name_of_rank(rank);
  if (job.allocation.state == "NODE_FAIL") {
    out.print("srun: error: Node failure on {}\n", host);
  } else if (job.stall->error.empty()) {
    out.print("srun: error: {}: task {}: Killed\n", host, rank);
  } else {
    out.print("[rank{0}]: {1}\nsrun: error: {2}: task {0}: Exited with exit code 1\n", rank,
              job.stall->error, host);
  }
}

}  // namespace

void append_step_record(fmt::memory_buffer& out, const World& world, const Step& step, int rank,
                        const RankWork& work) {
  const Job& job = world.job;
  const auto write = [&](std::string_view text) { out.append(text); };
  const auto number = [&](std::string_view key, double value, int decimals) {
    write(key);
    append_number(out, value, decimals);
  };
  number(R"({"job":")", job.allocation.id, 0);
  write(R"(","host":")");
  write(world.cluster.host_name_of_rank(rank));
  number(R"(","rank":)", rank, 0);
  number(R"(,"world_size":)", job.ranks, 0);
  if (job.stages > 1) number(R"(,"stage":)", job.stage_of(rank), 0);
  number(R"(,"gpu":)", rank % kGpusPerHost, 0);
  number(R"(,"step":)", step.number, 0);
  number(R"(,"time":)", step.end(), 3);
  number(R"(,"step_s":)", step.length(), 4);
  number(R"(,"compute_s":)", work.compute_s, 4);
  number(R"(,"comm_s":)", step.length() - work.compute_s - work.data_s - work.checkpoint_s, 4);
  number(R"(,"data_s":)", work.data_s, 4);
  number(R"(,"checkpoint_s":)", work.checkpoint_s, 4);
  number(R"(,"tokens":)", job.tokens_per_rank * step.batch, 0);
  if (work.checkpoint_s > 0) {
    fmt::format_to(fmt::appender(out), R"(,"checkpoint_path":"{}/iter_{:07}")",
                   job.checkpoint_folder(), step.number);
  }
  write("}\n");
}

void write_steps(const World& world, const Timeline& timeline, const Folder& folder) {
  OutputFile out(folder / "steps.jsonl.gz");
  fmt::memory_buffer record;
  for (const Step& step : timeline.steps()) {
    if (!world.period.contains(step.end())) continue;
    for (int rank = 0; rank < world.job.ranks; ++rank) {
      record.clear();
      append_step_record(record, world, step, rank, timeline.work(step, rank));
      out.write({record.data(), record.size()});
    }
  }
  out.close();
}

void write_megatron_log(const World& world, const Timeline& timeline, const Folder& folder) {
  const Job& job = world.job;
  OutputFile out(folder / fmt::format("slurm-{}.out", job.allocation.id));
  Random random = world.random.named("log");
  const int64_t first_batch = int64_t{job.ranks} * job.tokens_per_rank / 4096;
  const bool completes = job.allocation.state == "COMPLETED";
  const int last_step = completes ? timeline.steps().back().number : 500000;
  int64_t samples = first_batch * (job.first_step - 1);
  // Megatron stops this timer while it saves.
  double timer_s = 0;
  int timed = 0;
  for (const Step& step : timeline.steps()) {
    const int64_t batch = std::llround(static_cast<double>(first_batch) * step.batch);
    const Time trained = step.start + step.training_s;
    if (step.compiles && step.start > job.first_step_at) {
      write_last_words(out, world);
      timer_s = timed = 0;
    }
    samples += batch;
    timer_s += step.training_s;
    ++timed;
    if (step.number % job.log_every != 0) continue;
    const double mean_ms = 1000 * std::exchange(timer_s, 0) / std::exchange(timed, 0);
    if (!world.period.contains(trained)) continue;
    const double loss = (1.9 + 9 / std::pow(step.number, 0.3)) * random.jitter(0.004);
    out.print(
        " [{}] iteration {:8}/{:8} | consumed samples: {:12} | elapsed time per iteration (ms): "
        "{:.1f} | learning rate: 3.000000E-04 | global batch size: {:5} | lm loss: {:.6E} | loss "
        "scale: 1.0 | grad norm: {:.3f} | number of skipped iterations:   0 | number of nan "
        "iterations:   0 |\n",
        log_time(trained), step.number, last_step, samples, mean_ms, batch, loss,
        random.between(0.2, 0.5));
    if (step.checkpoint_s == 0) continue;
    out.print("saving checkpoint at iteration {:7} to {} in torch_dist format\n", step.number,
              job.checkpoint_folder());
    if (!world.period.contains(step.end())) continue;
    out.print("  successfully saved checkpoint from iteration {:7} to {}\n", step.number,
              job.checkpoint_folder());
  }
  if (!job.requeue) write_last_words(out, world);
  out.close();
}

}  // namespace yg::sim
