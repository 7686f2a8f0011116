// The parts of a shared store that need no server.

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <random>

#include "distributed/fair_shares.h"
#include "store/postgres_text.h"

namespace yg::testing {
namespace {

std::vector<int64_t> holders_of(const std::vector<Lease>& leases) {
  std::vector<int64_t> holders;
  holders.reserve(leases.size());
  for (const Lease& lease : leases) holders.push_back(lease.holder);
  return holders;
}

TEST(FairShares, ADeadServersJobsMoveAndNoOthers) {
  std::vector<Lease> leases = {{"a", 8, 1}, {"b", 8, 2}, {"c", 4, 3}, {"d", 4, 3}};
  share_out_leases(leases, std::vector<int64_t>{1, 2});
  EXPECT_THAT(holders_of(leases), ::testing::ElementsAre(1, 2, 1, 2));
}

TEST(FairShares, AreEvenAndThenStayAsTheyAre) {
  std::mt19937 random(4);
  for (int round = 0; round < 200; ++round) {
    std::vector<int64_t> members(1 + random() % 6);
    std::iota(members.begin(), members.end(), 1);
    std::vector<Lease> leases(random() % 60);
    for (Lease& lease : leases)
      lease = {"", int64_t{1} << (random() % 7), static_cast<int64_t>(random() % 3)};
    share_out_leases(leases, members);
    std::vector<int64_t> loads(members.size());
    for (const Lease& lease : leases) loads.at(lease.holder - 1) += lease.weight;
    const auto [least, most] = std::ranges::minmax(loads);
    EXPECT_TRUE(4 * most <= 5 * least || most - least < 2 * 64) << round;
    const std::vector<int64_t> settled = holders_of(leases);
    share_out_leases(leases, members);
    EXPECT_EQ(holders_of(leases), settled) << round;
  }
}

TEST(PostgresText, GivesBackAnyBytesAndLeavesGoodTextAlone) {
  std::mt19937 random(5);
  const std::string bytes("a\0\x80\x8f\xbc\xbf\xc3\xe0\xed\xa0\xf4\xff", 12);
  for (int round = 0; round < 5000; ++round) {
    std::string text(random() % 9, ' ');
    for (char& c : text) c = bytes[random() % bytes.size()];
    const std::string stored = to_postgres_text(text);
    ASSERT_EQ(stored.find('\0'), std::string::npos);
    ASSERT_EQ(from_postgres_text(stored), text);
  }
  EXPECT_EQ(to_postgres_text("naïve 訓練 🙂"), "naïve 訓練 🙂");
}

TEST(PostgresText, RewritesSqlButNotItsQuotes) {
  EXPECT_EQ(postgres_sql("SELECT ?, ?, '? REAL', UNREAL, 9e999 -- BLOB?"),
            "SELECT $1, $2, '? REAL', UNREAL, 'Infinity'::float8 -- BLOB?");
  EXPECT_EQ(postgres_sql("(a REAL, b BLOB) WHERE ?2"), "(a DOUBLE PRECISION, b BYTEA) WHERE $2");
}

}  // namespace
}  // namespace yg::testing
