//! A cron schedule in a time zone, and how late it fires.

use std::sync::Arc;
use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, Seconds};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::shapes::tagged;
use crate::wire::time::{Timestamp, time_zone};

const FIELDS: [&str; 5] = ["minute", "hour", "day-of-month", "month", "day-of-week"];
const MINUTE_MICROSECONDS: i64 = 60_000_000;
const UPCOMING_SHOWN: usize = 5;
const MIN_DELAY: Duration = Duration::from_secs(5);
const MAX_DELAY: Duration = Duration::from_secs(9 * 60);

tagged!(
    pub enum ScheduleParams {
        Cron { expression: String, timezone: String },
    }
);

#[derive(Debug, Clone, PartialEq)]
pub struct Schedule {
    pub expression: String,
    timezone: TimeZone,
    cron: Arc<Cron>,
}

impl Schedule {
    pub fn new(ScheduleParams::Cron { expression, timezone }: ScheduleParams, now: Timestamp) -> ApiResult<Self> {
        check::length("schedule.expression", &expression, 1, 1024)?;
        let timezone = time_zone(&timezone).ok_or_else(|| {
            ApiError::field("schedule.timezone", format_args!("{timezone:?} is not an IANA time zone"))
        })?;
        let schedule = Self { cron: Arc::new(parse(&expression)?), expression, timezone };
        ensure(schedule.next_after(now).is_some(), || refusal("matches no date"))?;
        Ok(schedule)
    }

    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let next_minute = (time.0 / MINUTE_MICROSECONDS + 1).checked_mul(MINUTE_MICROSECONDS)?;
        let start = jiff::Timestamp::from_microsecond(next_minute).ok()?.to_zoned_datetime(self.timezone.clone());
        Some(Timestamp(self.cron.find_next_occurrence(&start, true).ok()?.timestamp().as_microsecond()))
    }

    pub fn times_after(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(self.next_after(time), |time| self.next_after(*time))
    }

    /// How often it fires in 208 weeks that hold a leap day. The time zone is left aside.
    pub fn frequency(&self) -> usize {
        const DAY_MICROSECONDS: i64 = 24 * 60 * MINUTE_MICROSECONDS;
        let in_utc = Self { timezone: TimeZone::UTC, ..self.clone() };
        let day_of = |time: Timestamp| time.0 / DAY_MICROSECONDS;
        let end_of = |day: i64| Timestamp((day + 1) * DAY_MICROSECONDS - 1);
        let next_day = |day: &i64| in_utc.next_after(end_of(*day)).map(day_of);
        let days: Vec<i64> = std::iter::successors(next_day(&0), next_day).take_while(|day| *day <= 208 * 7).collect();
        let Some(&first) = days.first() else { return 0 };
        days.len() * in_utc.times_after(end_of(first - 1)).take_while(|time| day_of(*time) == first).count()
    }

    /// Documented: a run is late by up to 15% of the interval, within bounds. A deployment's id picks its share of that.
    pub fn firing_time(&self, scheduled_at: Timestamp, deployment: Id) -> Timestamp {
        let interval = self.next_after(scheduled_at).map_or(Duration::ZERO, |next| next.since(scheduled_at));
        let longest = (interval * 15 / 100).clamp(MIN_DELAY, MAX_DELAY);
        let percent = deployment.as_str().bytes().map(u32::from).sum::<u32>() % 100;
        scheduled_at.plus(MIN_DELAY + (longest - MIN_DELAY) * percent / 100)
    }

    /// With no `now`, nothing is upcoming.
    pub(super) fn view(&self, last_run_at: Option<Timestamp>, now: Option<Timestamp>) -> ScheduleView<'_> {
        let upcoming_runs_at = now.into_iter().flat_map(|now| self.times_after(now)).take(UPCOMING_SHOWN).collect();
        let (expression, timezone) = (&self.expression, self.timezone.iana_name().unwrap_or_default());
        ScheduleView { expression, last_run_at, timezone, kind: "cron", upcoming_runs_at }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ScheduleView<'a> {
    expression: &'a str,
    last_run_at: Option<Timestamp>,
    timezone: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
    upcoming_runs_at: Vec<Timestamp>,
}

fn refusal(problem: &str) -> ApiError {
    ApiError::field("schedule.expression", problem)
}

fn parse(expression: &str) -> ApiResult<Cron> {
    let fields: [&str; 5] = expression.split_whitespace().collect::<Vec<_>>().try_into().map_err(|_| {
        refusal(&format!(
            "must have five fields ({}); seconds, years and shortcuts are not supported",
            FIELDS.join(" ")
        ))
    })?;
    for (index, field) in fields.into_iter().enumerate() {
        let mut alone = ["*"; 5];
        alone[index] = field;
        let refuse = |problem: &str| refusal(&format!("the {} field {field:?} is not valid: {problem}", FIELDS[index]));
        ensure(is_posix(field), || refuse("only numbers, names, `*`, `,`, `-` and `/` are supported"))?;
        compile(alone).map_err(|error| refuse(&error.to_string()))?;
    }
    let [_, _, day_of_month, _, day_of_week] = fields;
    // Observed.
    ensure(day_of_month == "*" || day_of_week == "*", || refusal("cannot restrict both day-of-month and day-of-week"))?;
    compile(fields).map_err(|error| refusal(&error.to_string()))
}

/// The library also reads `L`, `W`, `#`, `?` and `+`.
fn is_posix(field: &str) -> bool {
    field.split([',', '-', '/']).all(|word| {
        let is_number = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_name = word.len() == 3 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
        word == "*" || is_number || is_name
    })
}

/// The service goes by the wall clock: it skips a time that spring drops, and fires twice at one that autumn repeats.
/// The library does so only for a pattern with a wildcard, so this one matches every second, and searches start on a minute.
fn compile(fields: [&str; 5]) -> Result<Cron, croner::errors::CronError> {
    CronParser::builder()
        .seconds(Seconds::Required)
        .sloppy_ranges(true)
        .build()
        .parse(&format!("* {}", fields.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::decode::decode;
    use crate::wire::id::{IdSource, Prefix};

    fn time(text: &str) -> Timestamp {
        decode(&text.into()).unwrap()
    }

    fn schedule(expression: &str, timezone: &str) -> ApiResult<Schedule> {
        let params = ScheduleParams::Cron { expression: expression.into(), timezone: timezone.into() };
        Schedule::new(params, time("2027-01-01T00:00:00Z"))
    }

    fn next_three(expression: &str, timezone: &str, after: &str) -> Vec<String> {
        schedule(expression, timezone).unwrap().times_after(time(after)).take(3).map(|at| at.to_string()).collect()
    }

    #[test]
    fn a_time_that_spring_drops_never_fires() {
        assert_eq!(
            next_three("30 2 * * *", "America/New_York", "2027-03-13T00:00:00Z"),
            ["2027-03-13T07:30:00Z", "2027-03-15T06:30:00Z", "2027-03-16T06:30:00Z"]
        );
    }

    #[test]
    fn a_time_that_autumn_repeats_fires_twice() {
        assert_eq!(
            next_three("30 1 * * *", "America/New_York", "2027-11-07T00:00:00Z"),
            ["2027-11-07T05:30:00Z", "2027-11-07T06:30:00Z", "2027-11-08T06:30:00Z"]
        );
    }

    /// Lord Howe moves by half an hour, and Santiago at midnight.
    #[test]
    fn the_times_of_a_year_are_those_at_which_the_wall_clock_matches() {
        let start = time("2027-01-01T00:00:00Z").0;
        let quarter_hours = (1..365 * 96).map(|quarter| start + quarter * 15 * MINUTE_MICROSECONDS);
        for zone in ["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"] {
            let rules = time_zone(zone).unwrap();
            for (hour, minute) in [(0, 0), (1, 45), (2, 0), (2, 15), (3, 0), (23, 30)] {
                let matches = |at: &i64| {
                    let wall = jiff::Timestamp::from_microsecond(*at).unwrap().to_zoned_datetime(rules.clone());
                    (wall.hour(), wall.minute()) == (hour, minute)
                };
                let expected: Vec<i64> = quarter_hours.clone().filter(matches).collect();
                let schedule = schedule(&format!("{minute} {hour} * * *"), zone).unwrap();
                let found: Vec<i64> =
                    schedule.times_after(Timestamp(start)).take(expected.len()).map(|at| at.0).collect();
                assert_eq!(found, expected, "{hour}:{minute} in {zone}");
            }
        }
    }

    #[test]
    fn days_and_zones_are_read_as_posix_and_iana_write_them() {
        for day in ["0", "7", "sun"] {
            assert_eq!(next_three(&format!("0 9 * * {day}"), "UTC", "2027-01-01T00:00:00Z")[0], "2027-01-03T09:00:00Z");
        }
        assert!(["UTC", "US/Pacific", "Etc/GMT+5"].iter().all(|zone| schedule("0 9 * * *", zone).is_ok()));
        assert!(["europe/berlin", "Etc/Unknown", "+02:00", ""].iter().all(|zone| schedule("0 9 * * *", zone).is_err()));
        assert!(schedule("5/15 9-17 * JUL WED,5-7", "UTC").is_ok() && schedule("0 0 29 2 *", "UTC").is_ok());
    }

    #[test]
    fn a_refusal_names_the_field_at_fault() {
        for (expression, words) in [
            ("60 * * * *", "minute field"),
            ("*/0 * * * *", "minute field"),
            ("* 24 * * *", "hour field"),
            ("* 5-2 * * *", "hour field"),
            ("* * L * *", "day-of-month field"),
            ("* * 15W * *", "day-of-month field"),
            ("* * ? * 1", "day-of-month field"),
            ("* * * 13 *", "month field"),
            ("* * * é *", "month field"),
            ("* * * * 1#2", "day-of-week field"),
            ("* * * * 99999999999999999999", "day-of-week field"),
            ("0 0 * * * *", "five fields"),
            ("@daily", "five fields"),
            ("0 0 1 * 1", "both"),
            ("0 0 30 2 *", "matches no date"),
        ] {
            let message = schedule(expression, "UTC").unwrap_err().to_string();
            assert!(message.contains(words), "{expression}: {message}");
        }
    }

    #[test]
    fn a_run_is_late_within_the_documented_bounds() {
        let (mut ids, at) = (IdSource::new(1), time("2027-01-02T00:00:00Z"));
        for (expression, longest) in [("* * * * *", 9), ("*/10 * * * *", 90), ("0 0 * * *", 540)] {
            let schedule = schedule(expression, "UTC").unwrap();
            let delay = |_| schedule.firing_time(at, ids.next(Prefix::new("depl"))).since(at).as_secs();
            let delays: Vec<u64> = (0..100).map(delay).collect();
            assert!(delays.iter().all(|delay| (5..longest).contains(delay)), "{delays:?}");
            assert!(delays.iter().any(|delay| *delay > longest * 3 / 4));
        }
    }
}
