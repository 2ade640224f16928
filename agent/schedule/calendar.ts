/** The local times that a schedule names. */
export interface Calendar {
  /** `weekday` is 0 for Sunday. `daysInMonth` serves schedules that count from a month's end. */
  isDue(date: { year: number; month: number; day: number; weekday: number; daysInMonth: number }): boolean;
  /** Each in rising order. */
  readonly hours: readonly number[];
  readonly minutes: readonly number[];
  readonly seconds: readonly number[];
  /** The time zone, if the schedule names its own. */
  readonly zone: string | null;
}
