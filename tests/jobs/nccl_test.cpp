#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "analysis/collectives/transfers.h"
#include "analysis/timeline/levels.h"
#include "jobs/job_data.h"

namespace yg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string init_line(std::string_view host, int pid, int rank, int size, int gpu) {
  return fmt::format(
      "{}:{}:9 [0] NCCL INFO ncclCommInitRank comm 0x1 rank {} nranks {} cudaDev 0 nvmlDev {} "
      "busId {}b000 commId 0x2 - Init COMPLETE\n",
      host, pid, rank, size, gpu, gpu + 1);
}

std::string timeout_lines(int rank, std::string_view operation = "ALLREDUCE") {
  return fmt::format(
      "[rank{0}]:[E626 06:24:44.9 ProcessGroupNCCL.cpp:616] [Rank {0}] Watchdog caught collective "
      "operation timeout: WorkNCCL(SeqNum=808, OpType={1}, NumelIn=98, NumelOut=98, "
      "Timeout(ms)=600000) ran for 600020 milliseconds before timing out.\n"
      "[rank{0}]:[E626 06:24:44.9 ProcessGroupNCCL.cpp:1785] [PG ID 0 PG GUID 0(default_pg) Rank "
      "{0}] Exception (either an error or timeout) detected by watchdog at work: 808, last\n",
      rank, operation);
}

std::string started_log() {
  std::string log;
  for (int rank = 0; rank < 4; ++rank) {
    const std::string host = fmt::format("gpu-0{}.example", rank / 2);
    log += init_line(host, 100 + rank, rank % 2, 2, rank % 2 + 4);
    log += init_line(host, 100 + rank, rank, 4, rank % 2 + 4);
  }
  return log + " iteration 1/ 9 | elapsed time per iteration (ms): 900.0 |\n";
}

TEST(NcclLog, PlacesRanksByTheLargestCommunicatorOfTheLastRun) {
  EXPECT_EQ(JobData(Texts{{"out", started_log()}}).place_of(3), "gpu/gpu-01/5");
  const JobData again(Texts{{"out", started_log() + init_line("gpu-09", 500, 3, 4, 1)}});
  EXPECT_EQ(again.place_of(3), "gpu/gpu-09/1");
}

TEST(NcclLog, PlacesNoRankWithoutACommunicatorOfAll) {
  const JobData data({{"out", init_line("a1", 1, 0, 2, 0) + init_line("a2", 2, 0, 2, 0)},
                      {"err", timeout_lines(0)}});
  EXPECT_EQ(data.place_of(0), "none");
}

TEST(NcclLog, BlamesTheSilentRankAndNotTheFirstToTimeOut) {
  const JobData data(Texts{{"out", started_log() + timeout_lines(3) + timeout_lines(0)},
                           {"err", timeout_lines(1)}});
  EXPECT_EQ(data.diagnosis().verdict, Verdict::kHung);
  EXPECT_THAT(data.causes(), ElementsAre("rank/7/2 stuck-rank"));
}

TEST(NcclLog, BlamesNobodyWhereManyWereKilledBeforeTheySpoke) {
  EXPECT_THAT(JobData(Texts{{"out", started_log() + timeout_lines(3) + timeout_lines(0)}}).causes(),
              IsEmpty());
}

TEST(NcclLog, NamesTheCodeWhereRanksCalledDifferentCollectives) {
  const JobData data(Texts{{"out", started_log() + timeout_lines(0, "REDUCE") + timeout_lines(1) +
                                       timeout_lines(2) + timeout_lines(3)}});
  EXPECT_THAT(data.causes(), ElementsAre("job/7 mismatched-collectives"));
  EXPECT_THAT(data.diagnosis().causes.at(0).summary, HasSubstr("rank 0 called reduce"));
}

TEST(NcclLog, TakesACompletionErrorAsAWitness) {
  const JobData data(
      Texts{{"out", started_log() + "gpu-00:100:9 [0] net_ib.cc:1296 NCCL WARN NET/IB : Got "
                                    "completion from peer 10.2.0.5<33092> with error 12\n"}});
  EXPECT_EQ(data.diagnosis().verdict, Verdict::kHung);
  EXPECT_THAT(data.causes(), IsEmpty());
}

std::string ras_mismatch(int count) {
  return fmt::format(R"(Communicators... (0.00s)
    0         1         2         4         8         8   RUNNING  MISMATCH
Warnings
#0-0 (78db921d1c117b4a) MISMATCH
  Communicator ranks have different AllReduce operation counts
  7 ranks have launched up to operation {}
  Rank 5 has launched up to operation {} -- GPU 1 managed by process 16 on node 10.0.0.2
)",
                     count + 20, count);
}

TEST(Ras, OnlyAMismatchThatLastsIsAHang) {
  const auto data = [](const std::string& text) { return JobData(Texts{{"ras", text}}); };
  EXPECT_EQ(data(ras_mismatch(60)).diagnosis().verdict, Verdict::kUnknown);
  EXPECT_EQ(data(ras_mismatch(60) + ras_mismatch(90)).diagnosis().verdict, Verdict::kUnknown);
  EXPECT_THAT(data(ras_mismatch(60) + ras_mismatch(60)).causes(),
              ElementsAre("rank/7/5 stuck-rank"));
}

TEST(Ras, ADeadRankIsTheSuspect) {
  const JobData data(Texts{{"ras", R"({"communicators_count": 1, "communicators": [{"hash": "0x1",
      "size": 2, "ranks": [{"rank": 0, "host": "n1", "nvml_dev": 0}], "missing_ranks": [{"rank": 1,
      "host": "n2", "nvml_dev": 3, "status": {"unresponsive": true, "considered_dead": true}}]}]})"}});
  EXPECT_THAT(data.causes(), ElementsAre("rank/7/1 stuck-rank"));
  EXPECT_EQ(data.place_of(1), "gpu/n2/3");
}

TEST(Ras, ARankBeyondItsCommunicatorIsPassedOver) {
  for (const char* text :
       {R"({"communicators_count": 1, "communicators": [{"hash": "0x1", "size": 2,
           "missing_ranks": [{"rank": 999999, "host": "n2"}]}]})",
        "Communicators... (2.05s)\n 0 1 4 8 32 32 RUNNING INCOMPLETE\n#0-0 (cf) INCOMPLETE\n"
        " Missing communicator data from 1 rank\n The missing rank: 999999\n"}) {
    const JobData data(Texts{{"ras", text}});
    EXPECT_THAT(data.reports.at(0).warnings, ElementsAre(HasSubstr("beyond the size")));
    EXPECT_THAT(data.causes(), IsEmpty());
  }
}

constexpr Time kInspectedFrom = 1782864000;

// Three hosts of two GPUs. Each step computes for 1 s, and then reduces 1 GB in 50 ms within each
// host, within pairs of ranks on different hosts, and among all.
struct InspectedJob {
  std::function<double(int rank, int step)> delay = [](int, int) { return 0.0; };
  std::function<double(const std::vector<int>& group, int step)> transfer =
      [](const std::vector<int>&, int) { return 0.05; };
  std::function<bool(int rank, int step)> kept = [](int, int) { return true; };

  [[nodiscard]] Texts texts() const {
    const std::vector<std::vector<int>> groups = {
        {0, 1}, {2, 3}, {4, 5}, {0, 2}, {3, 4}, {1, 5}, {0, 1, 2, 3, 4, 5}};
    Texts files(6, {"inspector.log", ""});
    std::vector<double> clock(6, kInspectedFrom);
    for (int step = 0; step < 80; ++step) {
      for (int rank = 0; rank < 6; ++rank) clock[rank] += 1 + delay(rank, step);
      for (size_t id = 0; id < groups.size(); ++id) {
        const std::vector<int>& group = groups[id];
        double end = 0;
        for (const int rank : group) end = std::max(end, clock[rank] + transfer(group, step));
        for (size_t i = 0; i < group.size(); ++i) {
          const int rank = group[i];
          const double seconds = end - std::exchange(clock[rank], end);
          if (!kept(rank, step)) continue;
          files[rank].second += fmt::format(
              R"({{"header":{{"id":"0x{}","rank":{},"n_ranks":{}}},"metadata":{{"hostname":"n{}",)"
              R"("pid":{},"dump_timestamp_us":{:.0f}}},"coll_perf":{{"coll":"AllReduce",)"
              R"("coll_sn":{},"coll_msg_size_bytes":1000000000,"coll_exec_time_us":{:.0f}}}}})"
              "\n",
              id, i, group.size(), rank / 2, 100 + rank, end * 1e6, step, seconds * 1e6);
        }
      }
    }
    for (int host = 0; host < 3; ++host) {
      files.emplace_back(fmt::format("n{}/topo.txt", host),
                         "\tGPU0\tGPU1\tmlx5_0\tmlx5_1\nGPU0\tX\tNV4\tPIX\tSYS\n"
                         "GPU1\tNV4\tX\tSYS\tPIX\n");
      files.emplace_back("out", init_line(fmt::format("n{}", host), 1, 2 * host, 6, 0) +
                                    init_line(fmt::format("n{}", host), 2, 2 * host + 1, 6, 1));
    }
    return files;
  }
};

// "<phase> <rank> <place>" for each that is late in the job's one slowdown, or from the start.
std::vector<std::string> late_in(const Texts& texts, bool standing = false) {
  const JobData data(texts);
  const Scope scope = data.scope();
  const Pace pace = pace_of_collectives(scope);
  const std::vector<Slowdown> slowdowns = find_slowdowns(pace, find_levels(pace));
  EXPECT_EQ(slowdowns.size(), standing ? 0 : 1);
  std::vector<std::string> found;
  for (const Lateness& one : standing ? find_standing_late_in_collectives(scope)
                                      : find_late_in_collectives(scope, slowdowns.at(0))) {
    if (one.late.empty()) found.push_back(fmt::format("{} of the job", name_of(one.phase)));
    for (const Lateness::Late& late : one.late) {
      found.push_back(
          fmt::format("{} {} {}", name_of(one.phase), data.id(late.rank), data.id(late.place)));
    }
  }
  return found;
}

TEST(Inspector, TheRankThatWaitsLeastIsLate) {
  InspectedJob job{.delay = [](int rank, int step) { return rank == 3 && step >= 40 ? 0.4 : 0; }};
  EXPECT_THAT(late_in(job.texts()), ElementsAre("compute rank/7/3 gpu/n1/1"));
  job.delay = [](int rank, int) { return rank == 4 ? 0.4 : 0; };
  EXPECT_THAT(late_in(job.texts(), true), ElementsAre("compute rank/7/4 gpu/n2/0"));
  job.delay = [](int rank, int) { return rank == 4 ? 0.05 : 0; };
  EXPECT_THAT(late_in(job.texts(), true), IsEmpty());
}

TEST(Inspector, LatenessThatWandersBlamesNoRank) {
  const InspectedJob job{
      .delay = [](int rank, int step) { return step >= 40 && rank == step % 6 ? 0.4 : 0; }};
  EXPECT_THAT(late_in(job.texts()), ElementsAre("compute of the job"));
}

TEST(Inspector, GapsAreReportedAndAreNoHang) {
  InspectedJob job{.kept = [](int rank, int step) { return (step * 7 + rank * 3) % 10 < 6; }};
  const JobData data(job.texts());
  EXPECT_NEAR(detail_of(data.reports.at(0), "coverage"), 0.6, 0.02);
  EXPECT_THAT(data.reports.at(0).warnings, ElementsAre(HasSubstr("of the collectives")));
  EXPECT_NE(data.diagnosis().verdict, Verdict::kHung);
  job.delay = [](int rank, int step) { return rank == 3 && step >= 40 ? 0.4 : 0; };
  EXPECT_THAT(late_in(job.texts()), ElementsAre("compute rank/7/3 gpu/n1/1"));
}

TEST(Inspector, SlowGroupsPointToTheNicThatTheyShare) {
  // Rank 1's NIC slows {1, 5} and the world; rank 5's would do the same, so neither is named.
  InspectedJob job{.transfer = [](const std::vector<int>& group, int step) {
    const bool crosses = group.front() / 2 != group.back() / 2;
    return crosses && step >= 40 && std::ranges::count(group, 1) > 0 ? 0.3 : 0.05;
  }};
  const auto found = late_in(job.texts());
  EXPECT_THAT(found, ElementsAre("communication of the job"));
  // Here both of n1's GPUs send through one NIC.
  job.transfer = [](const std::vector<int>& group, int step) {
    const bool crosses = group.front() / 2 != group.back() / 2;
    const bool there = std::ranges::any_of(group, [](int rank) { return rank / 2 == 1; });
    return crosses && there && step >= 40 ? 0.3 : 0.05;
  };
  Texts texts = job.texts();
  EXPECT_THAT(late_in(texts), ElementsAre("communication none host/n1"));
  std::ranges::find(texts, "n1/topo.txt", &Texts::value_type::first)->second =
      "\tGPU0\tGPU1\tmlx5_0\tmlx5_1\nGPU0\tX\tNV4\tPIX\tSYS\nGPU1\tNV4\tX\tPIX\tSYS\n";
  EXPECT_THAT(late_in(texts), ElementsAre("communication none nic/n1/mlx5_0"));
}

TEST(Inspector, AUniformlySlowJobIsJudgedAgainstTheBenchmark) {
  const auto with_benchmark = [](double bus) {
    Texts texts =
        InspectedJob{.transfer = [](const std::vector<int>&, int) { return 0.3; }}.texts();
    texts.emplace_back("bench", fmt::format(R"(# Collective test starting: all_reduce_perf
#  Rank  0 Group  0 Pid 1 on n0 device  0 [0000:1b:00] H100
#  Rank  1 Group  0 Pid 2 on n1 device  0 [0000:1b:00] H100
#   size   count   type   redop   root   time   algbw   busbw  #wrong
 1073741824  1     float  sum     -1     1      {0}     {0}    0
)",
                                            bus));
    return texts;
  };
  EXPECT_THAT(late_in(with_benchmark(45), true), ElementsAre("communication of the job"));
  EXPECT_THAT(late_in(with_benchmark(4), true), IsEmpty());
}

TEST(NcclTests, ResultsStayInTheirColumns) {
  const auto peak_of = [](std::string_view row) {
    const Reading read(
        "out", fmt::format("#  size count type redop root time algbw busbw #wrong time algbw busbw "
                           "#wrong\n{}\n",
                           row));
    return detail_of(read.report, "peak_bus_bandwidth_gbs");
  };
  for (const char* row : {
           "1024 256 float sum -1 9.5 20.00 35.00 0 9.6 21.00 36.00 0",
           "1024 256 float     -1 9.5 20.00 35.00 0 9.6 21.00 36.00 0",
           "1024 256 float     -1 9.5 20.00 35.00 0 9.6 21.00 36.00 0 extra",
           "1024 256 extra float -1 9.5 20.00 35.00 0 9.6 21.00 36.00 0",
           "1024 256 float      12345 20.00 35.00 N/A 9.6 21.00 36.00 N/A two words",
           "1024 256 float sum -1 9.5 20.00 35.00 0 9.6 21.00",
       }) {
    EXPECT_EQ(peak_of(row), 35) << row;
  }
  EXPECT_EQ(peak_of("1024 256 float sum -1 9.5 20.00 3"), 0);
}

TEST(Inspector, TimingsAreAttributesOfARanksRelations) {
  const JobData data(
      InspectedJob{.delay = [](int rank, int) { return rank == 1 ? 0.2 : 0; }}.texts());
  const Graph& graph = data.snapshot.graph;
  const EntityRef rank = data.job().ranks.at(0);
  const Relation member = graph.to(rank, RelationKind::kHasMember).at(0);
  EXPECT_EQ(data.id(member.source), "group/7/0x0");
  EXPECT_EQ(member.attributes.at("count"), 80);
  EXPECT_NEAR(member.attributes.at("p50_s"), 0.25, 1e-4);
  EXPECT_NEAR(member.attributes.at("p99_s"), 0.25, 1e-4);
  EXPECT_NEAR(member.attributes.at("wait_s"), 0.2, 1e-4);
  EXPECT_NEAR(member.attributes.at("bus_bandwidth"), 4e9, 1e6);
  const Relation sends = graph.from(rank, RelationKind::kSendsThrough).at(0);
  EXPECT_EQ(data.id(sends.target), "nic/n0/mlx5_0");
  EXPECT_EQ(sends.attributes.at("count"), 160);
}

}  // namespace
}  // namespace yg::testing
