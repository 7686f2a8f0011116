#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "model/error.h"
#include "sources/files.h"
#include "sources/unpack.h"
#include "support/recording_sink.h"

namespace yg::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string gzipped(std::string bytes) {
  constexpr int kGzipWindow = 15 + 16;
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

// `links` are symbolic, and give what each points to. They come first.
std::string tarred(const std::map<std::string, std::string>& members,
                   const std::map<std::string, std::string>& links = {}) {
  std::string bytes(size_t{1} << 20, '\0');
  size_t size = 0;
  archive* const writer = archive_write_new();
  archive_write_set_format_ustar(writer);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &size);
  for (const auto& [name, target] : links) {
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFLNK);
    archive_entry_set_symlink(entry, target.c_str());
    archive_write_header(writer, entry);
    archive_entry_free(entry);
  }
  for (const auto& [name, content] : members) {
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, static_cast<la_int64_t>(content.size()));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  bytes.resize(size);
  return bytes;
}

// Sample i has the value i.
std::string metrics(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text +=
        "a{instance=\"a1\"} " + std::to_string(i) + " " + std::to_string(1783294302000 + i) + "\n";
  }
  return text;
}

class Files : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "yieldgraph-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
  }
  void TearDown() override { fs::remove_all(folder_); }

  std::string write(const std::string& name, const std::string& bytes) {
    fs::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }
  std::vector<FileReport> read(const std::vector<std::string>& paths) {
    return read_paths(paths, {}, sink_);
  }
  FileReport read_bytes(const std::string& bytes) { return read({write("file", bytes)}).at(0); }

  fs::path folder_;
  RecordingSink sink_;
};

TEST_F(Files, AreEachReadOnceThroughFoldersAndLinks) {
  const std::string file = write("a/m.prom", metrics(3));
  fs::create_directory_symlink(folder_, folder_ / "a/loop");
  fs::create_symlink(file, folder_ / "twin");
  EXPECT_EQ(read({folder_, file}).size(), 1);
  EXPECT_EQ(sink_.all_series.at(0).samples.size(), 3);
}

TEST_F(Files, AMissingPathStopsBeforeAnythingIsRead) {
  EXPECT_THROW(read({write("m", metrics(1)), folder_ / "absent"}), InputError);
  EXPECT_THAT(sink_.all_series, IsEmpty());
}

TEST_F(Files, TroubleWithOneNeverStopsTheOthers) {
  fs::create_symlink(folder_ / "absent", folder_ / "a");
  ASSERT_EQ(mkfifo((folder_ / "b").c_str(), 0600), 0);
  write("c", "PK\x03\x04....");
  write("d", metrics(2));
  const auto reports = read({folder_});
  ASSERT_EQ(reports.size(), 4);
  EXPECT_THAT(reports[0].warnings, ElementsAre(HasSubstr("cannot open it")));
  EXPECT_THAT(reports[1].warnings, ElementsAre(HasSubstr("a pipe")));
  EXPECT_THAT(reports[2].warnings, ElementsAre(HasSubstr("unzip")));
  EXPECT_EQ(reports[3].counts.samples, 2);
}

TEST_F(Files, ProgressEndsAtTheirSize) {
  const std::string text = metrics(10'000);
  std::vector<uint64_t> seen;
  const SourceOptions options{.progress = [&](uint64_t done, uint64_t total, std::string_view) {
    EXPECT_EQ(total, text.size());
    seen.push_back(done);
  }};
  read_paths(std::vector{write("m", text)}, options, sink_);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_LT(seen.at(0), text.size());
  EXPECT_EQ(seen.back(), text.size());
}

TEST_F(Files, EveryMemberOfAGzipIsRead) {
  const FileReport report =
      read_bytes(gzipped(metrics(20'000)) + gzipped(metrics(5)) + std::string(9, '\0'));
  EXPECT_EQ(report.counts.samples, 20'005);
  EXPECT_THAT(report.warnings, IsEmpty());
}

TEST_F(Files, ATruncatedGzipKeepsWhatCameBefore) {
  const std::string packed = gzipped(metrics(20'000));
  const FileReport report = read_bytes(packed.substr(0, packed.size() / 2));
  EXPECT_THAT(report.warnings.at(0), HasSubstr("the gzip data is truncated"));
  const auto& samples = sink_.all_series.at(0).samples;
  ASSERT_GT(samples.size(), 9'000);
  const auto last = static_cast<int64_t>(samples.size() - 1);
  EXPECT_EQ(samples.back(),
            (RecordingSink::Sample{1783294302000 + last, static_cast<double>(last)}));
}

TEST_F(Files, AWrongChecksumIsReported) {
  std::string packed = gzipped(metrics(10));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(read_bytes(packed).warnings, ElementsAre(HasSubstr("checksum")));
}

TEST_F(Files, ABombIsRefused) {
  const std::string mebibyte = gzipped("#" + std::string((size_t{1} << 20) - 2, ' ') + "\n");
  std::string bomb = gzipped(metrics(1));
  for (int i = 0; i < 4096; ++i) bomb += mebibyte;
  const FileReport report = read_bytes(gzipped(bomb));
  EXPECT_THAT(report.warnings, Contains(HasSubstr("decompression bomb")));
  EXPECT_EQ(report.counts.samples, 1);
}

TEST_F(Files, ABombOfSoundLinesIsRefused) {
  std::string lines;
  while (lines.size() < size_t{1} << 20)
    lines += "up{instance=\"a-host-with-a-long-name:9100\"} 1\n";
  const std::string mebibyte = gzipped(lines);
  std::string bomb;
  for (int i = 0; i < 400; ++i) bomb += mebibyte;
  const FileReport report = read_bytes(bomb);
  EXPECT_THAT(report.warnings, Contains(HasSubstr("decompression bomb")));
  EXPECT_LT(report.counts.samples, 2'000'000);
}

TEST_F(Files, ABombIsRefusedWhateverEndsItsLines) {
  std::string lines;
  while (lines.size() < size_t{1} << 20) lines += "up{a=\"b\"} 1\r";
  std::string bomb;
  for (int i = 0; i < 40; ++i) bomb += gzipped(lines);
  EXPECT_THAT(read_bytes(bomb).warnings, Contains(HasSubstr("decompression bomb")));
}

TEST_F(Files, NestingHasALimit) {
  std::string bytes = metrics(1);
  for (int i = 0; i < kMaxNesting; ++i) bytes = gzipped(bytes);
  EXPECT_EQ(read_bytes(bytes).counts.samples, 1);
  EXPECT_THAT(read_bytes(gzipped(bytes)).warnings, ElementsAre(HasSubstr("nested")));
}

TEST_F(Files, AnArchiveIsReadWithoutWritingAnything) {
  const std::string path = write(
      "in/a.tgz", gzipped(tarred({{"../out", metrics(1)}, {"./x/m.gz", gzipped(metrics(2))}})));
  const auto reports = read({path});
  ASSERT_EQ(reports.size(), 2);
  EXPECT_EQ(reports[1].path, path + "/x/m.gz");
  EXPECT_EQ(reports[1].counts.samples, 2);
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(folder_), {}), 2);
}

TEST_F(Files, AnArchivesLinksAndAbsoluteNamesLeadNowhere) {
  const std::string outside = write("outside", metrics(7));
  const std::string archive = tarred({{folder_ / "absolute", metrics(1)}, {"up/new", metrics(1)}},
                                     {{"up", folder_}, {"twin", outside}});
  const auto reports = read({write("a.tar", archive)});
  ASSERT_EQ(reports.size(), 2);
  for (const FileReport& report : reports) EXPECT_EQ(report.counts.samples, 1);
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(folder_), {}), 2);
}

TEST_F(Files, XmlLoadsNoOtherFile) {
  const std::string address = "\"file://" + write("other", "mlx5_0") + "\"";
  read_bytes("<!DOCTYPE system SYSTEM " + address + " [<!ENTITY x SYSTEM " + address +
             "><!ENTITY y \"&x;&x;\">]>\n" +
             R"(<system><cpu><nic><net name="&x;&y;"/></nic></cpu></system>)");
  EXPECT_THAT(sink_.topologies.at(0).nics, ElementsAre("&x;&y;"));
}

TEST_F(Files, DeepNestingIsRefusedInEveryKindOfDocument) {
  const std::string deep(1'000'000, '[');
  const std::string closed = deep + std::string(deep.size(), ']');
  std::string dotted;
  for (int i = 0; i < 100'000; ++i) dotted += "a.";
  const std::map<std::string, std::string> refusals = {
      {R"({"pg_status":{},"entries":)" + closed + "}", "nests more than 1024 deep"},
      {R"({"schemaVersion":1,"traceEvents":[{"ph":"X","cat":"kernel","args":)" + closed + "}]}",
       "nests more than 128 deep"},
      {"[[inventory]]\nhost = " + deep, "nested value depth"},
      {"[[inventory]]\n" + dotted + "a = 1\n", "over 1000 dots"},
      {"[[inventory]]\n[" + dotted + "a]\n", "over 1000 dots"},
  };
  for (const auto& [document, cause] : refusals) {
    EXPECT_THAT(read_bytes(document).warnings, Contains(HasSubstr(cause)));
  }
}

TEST_F(Files, XmlOfCountlessTagsIsRefused) {
  std::string xml = "<system><cpu>";
  for (int i = 0; i < 4'000'000; ++i) xml += "<a/>";
  EXPECT_THAT(read_bytes(xml + "</cpu></system>").warnings,
              ElementsAre(HasSubstr("more than 4000000 tags")));
}

TEST_F(Files, ManyLargeHostRangesAreRefused) {
  std::string topology;
  for (int i = 0; i < 1000; ++i) {
    topology += "SwitchName=s Nodes=r" + std::to_string(i) + "n[1-200000]\n";
  }
  EXPECT_THAT(read_bytes(topology).warnings, ElementsAre(HasSubstr("over 1000000 hosts")));
  EXPECT_EQ(sink_.cluster_facts.size(), 5);
}

TEST_F(Files, ATruncatedArchiveKeepsWhatCameBefore) {
  const auto reports =
      read({write("a.tar", tarred({{"a", metrics(2)}, {"b", metrics(1000)}}).substr(0, 8000))});
  EXPECT_EQ(reports.at(0).counts.samples, 2);
  EXPECT_GT(reports.at(1).counts.samples, 100);
  EXPECT_THAT(reports.at(1).warnings, Contains(HasSubstr("tar archive is truncated")));
}

}  // namespace
}  // namespace yg::testing
