#include "cron/crontab.h"

#include <gtest/gtest.h>

#include "cron/host_cron.h"

namespace penstock {
namespace {

Schedule ParseSchedule(std::string_view text) { return Schedule::ParsePrefix(text).value(); }

std::string FormatNextTime(std::string_view schedule, const char* zone, time_t after) {
  setenv("TZ", zone, 1);
  tzset();
  const auto next = ParseSchedule(schedule).FindNextTime(after);
  return next ? FormatIsoTime(*next * 1000) : "never";
}

TEST(Schedule, NormalizesTextFromParsedValues) {
  EXPECT_EQ(ParseSchedule("*/15\t08-17  1,15 Jan-MAR/2 fri-sun").text(),
            "*/15 8-17 1,15 1-3/2 5-7");
  EXPECT_EQ(ParseSchedule("@weekly").text(), "0 0 * * 0");
}

TEST(Schedule, FindsTheNextTime) {
  constexpr time_t kFriday = 1'709'294'400;  // 2024-03-01T12:00:00Z
  EXPECT_EQ(FormatNextTime("* * * * *", "UTC0", kFriday), "2024-03-01T12:01:00Z");
  EXPECT_EQ(FormatNextTime("30 6 * * 7", "UTC0", kFriday), "2024-03-03T06:30:00Z");
  EXPECT_EQ(FormatNextTime("0 0 15 * mon", "UTC0", kFriday), "2024-03-04T00:00:00Z");
  EXPECT_EQ(FormatNextTime("0 0 */2 * mon", "UTC0", kFriday), "2024-03-11T00:00:00Z");
  EXPECT_EQ(FormatNextTime("0 0 29 2 *", "UTC0", kFriday), "2028-02-29T00:00:00Z");
  EXPECT_EQ(FormatNextTime("0 0 11 3 *", "EST5EDT,M3.2.0,M11.1.0", kFriday),
            "2024-03-11T04:00:00Z");
  EXPECT_EQ(FormatNextTime("@daily", "IST-5:30", kFriday), "2024-03-01T18:30:00Z");
  EXPECT_EQ(FormatNextTime("0 0 30 2 *", "UTC0", kFriday), "never");
}

TEST(Crontab, ReportsLineNumberOfInvalidLine) {
  for (const std::string line :
       {"60 * * * * x", "* * 0 * * x", "* * * * 8 x", "5-1 * * * * x", "*/0 * * * * x",
        "5/2 * * * * x", "1, * * * * x", "-1 * * * * x", "* * * * x", "* * * * *", "@often x",
        "@daily", "*;id * * * * x", "* * * * * %input", "A B=c"}) {
    const auto crontab = ParseCrontab("# fine\n\n" + line);
    ASSERT_FALSE(crontab) << line;
    EXPECT_TRUE(crontab.error().message.starts_with("Crontab line 3: ")) << line;
  }
}

TEST(Crontab, AppliesSettingsToLaterLinesAndSplitsAtPercent) {
  const Crontab crontab = *ParseCrontab("@daily A=1 date +\\%F\r\nA = ' b '\n@daily cat%x%y\n");
  ASSERT_EQ(crontab.jobs.size(), 2);
  EXPECT_EQ(crontab.jobs[0].command, "A=1 date +%F");
  EXPECT_FALSE(crontab.jobs[0].environment.contains("A"));
  EXPECT_EQ(crontab.jobs[1].environment.at("A"), " b ");
  EXPECT_EQ(crontab.jobs[1].command, "cat");
  EXPECT_EQ(crontab.jobs[1].input, "x\ny\n");
  EXPECT_EQ(crontab.warnings.size(), 1);
}

TEST(HostCron, ReplacesOnlyItsOwnLines) {
  const DataDirectory home{"/a"};
  const CronEntry entries[] = {{ParseSchedule("@daily"), "w1", "j1"}};
  const std::string foreign_crontab =
      ReplaceCronBlock("1 2 3 4 5 mine", DataDirectory{"/a/b"}, entries);
  const std::string combined_crontab =
      ReplaceCronBlock(foreign_crontab, home, entries) + "@daily later\n";
  EXPECT_EQ(ReplaceCronBlock(combined_crontab, home, entries), combined_crontab);
  EXPECT_EQ(ReplaceCronBlock(combined_crontab, home, {}), foreign_crontab + "@daily later\n");

  const std::string unterminated_crontab =
      combined_crontab.substr(0, combined_crontab.rfind("# END")) + "@daily inside\n";
  EXPECT_EQ(ReplaceCronBlock(unterminated_crontab, home, {}), foreign_crontab + "@daily inside\n");
}

}  // namespace
}  // namespace penstock
