# What a ledger answers to a request for a slot, in any language. Times are hours after 2026-03-10T00:00:00Z.
#
#   entries    The ledger's attempts, in the order of their tokens: a slot and a state, and then any other fields.
#              `retryAt` is a time. `running` and `abandoned` are unfinished. A later attempt at a slot supersedes an earlier one.
#   ledger     Its other fields: `through` (claimedThroughMs), `missed`, and `schedule` with `since`.
#   watched    What the client has seen of the heartbeats of the unfinished entries, with one look a second: a number of
#              seconds, and `beating`, `still`, `none`, or `down` for no looks. By default they beat. The request comes at
#              the last look. `still` shows the last value again, which at first is 1,000,000 ms.
#   request    `slot`, and `retry`, `transaction` and `keep`. With `schedule`, the oldest free slot is wanted, from `from`
#              (by default the slot) to `slot`. That schedule is in force from `since` (the slot) if the ledger lacks it.
#              With `attempts`, it comes at the time `now` (the slot), and a slot may be `maxLate` hours late.
#   outcome    `claimed` with the slot, `already_claimed` with the slot of the claim or null, `job_running`, `watching` or
#              `retry_pending`.
#   after      Fields of the ledger after the claim: `slots` (of its entries), `through`, `missed`, `dropped`, `since`, `token`,
#              `attempt`, and `dead` (the slots that have lastHeartbeatMs). A range that ends 1 ms from a time is written as that time.
#
# Schedules are in UTC. A client with no schedules leaves out the scenarios whose request has one, and the others read
# none. A client with no transactions, or no attempts, leaves out those.

a free slot is claimed:
  entries: [[1, succeeded]]
  request: { slot: 2 }
  outcome: { claimed: 2 }
  after: { slots: [1, 2], token: 2, attempt: 1 }

an earlier slot with no claim is free:
  entries: [[2, succeeded]]
  request: { slot: 1 }
  outcome: { claimed: 1 }
  after: { slots: [1, 2], token: 2 }

a slot that has succeeded is not run again, even by a retry:
  entries: [[1, succeeded]]
  request: { slot: 1, retry: true }
  outcome: { already_claimed: 1 }

a slot that has failed stays claimed:
  entries: [[1, failed]]
  request: { slot: 1 }
  outcome: { already_claimed: 1 }

a retry replaces a failure:
  entries: [[1, failed]]
  request: { slot: 1, retry: true }
  outcome: { claimed: 1 }
  after: { slots: [1], token: 2, attempt: 2 }

the success of a replaced attempt ends the slot:
  entries: [[1, succeeded], [1, failed]]
  request: { slot: 1, retry: true }
  outcome: { already_claimed: 1 }

a named slot runs beside another:
  entries: [[1, running]]
  request: { slot: 2 }
  outcome: { claimed: 2 }
  after: { dead: [] }

# Transactions

a transaction that names a slot that was rolled back runs it:
  entries: [[1, failed, { result: rolled back }]]
  request: { slot: 1, transaction: true }
  outcome: { claimed: 1 }
  after: { attempt: 2 }

a schedule does not run a slot that was rolled back:
  entries: [[1, failed, { result: rolled back }]]
  request: { slot: 1, transaction: true, schedule: &hourly 0 0 * * * * }
  outcome: { already_claimed: 1 }

a slot whose transaction ended early needs a retry:
  entries: [[1, failed, { result: its transaction ended early }]]
  request: { slot: 1, transaction: true }
  outcome: { already_claimed: 1 }

# Attempts

a failure with attempts left waits for its backoff:
  entries: [[1, failed, { retryAt: 1.5 }]]
  request: { slot: 1, attempts: 3, now: 1.25 }
  outcome: retry_pending

it is claimed once the backoff is over:
  entries: [[1, failed, { retryAt: 1.5 }]]
  request: { slot: 1, attempts: 3, now: 1.5 }
  outcome: { claimed: 1 }
  after: { attempt: 2 }

a request that allows one attempt makes no second:
  entries: [[1, failed, { retryAt: 1.5 }]]
  request: { slot: 1, now: 2 }
  outcome: { already_claimed: 1 }

a request whose attempts are used up makes no more:
  entries: [[1, failed, { retryAt: 1.25 }], [1, failed, { retryAt: 1.5 }]]
  request: { slot: 1, attempts: 2, now: 2 }
  outcome: { already_claimed: 1 }

a failure that was the last attempt stays claimed:
  entries: [[1, failed]]
  request: { slot: 1, attempts: 3, now: 2 }
  outcome: { already_claimed: 1 }

attempts do not repeat a slot whose owner died:
  entries: [[1, running]]
  watched: [[61, none]]
  request: { slot: 1, attempts: 3, now: 2 }
  outcome: { already_claimed: 1 }

attempts end with the success of a replaced attempt:
  entries: [[1, succeeded], [1, failed, { retryAt: 1.5 }]]
  request: { slot: 1, attempts: 3, now: 2 }
  outcome: { already_claimed: 1 }

a retry does not wait for the backoff:
  entries: [[1, failed, { retryAt: 1.5 }]]
  request: { slot: 1, retry: true, attempts: 3, now: 1.25 }
  outcome: { claimed: 1 }

a transaction with attempts keeps to their number:
  entries: [[1, failed, { retryAt: 1.25 }], [1, failed, { result: rolled back }]]
  request: { slot: 1, transaction: true, attempts: 2, now: 2 }
  outcome: { already_claimed: 1 }

an attempt that is due goes before a later slot, outside the window too:
  entries: [[1, failed, { retryAt: 1.5 }]]
  ledger: { schedule: *hourly, since: 1 }
  request: { slot: 3, schedule: *hourly, attempts: 3 }
  outcome: { claimed: 1 }
  after: { attempt: 2 }

an earlier slot that is free goes before it:
  entries: [[2, failed, { retryAt: 2.5 }]]
  ledger: { schedule: *hourly, since: 1 }
  request: { slot: 3, from: 1, schedule: *hourly, attempts: 3 }
  outcome: { claimed: 1 }

a backoff holds up no later slot:
  entries: [[1, failed, { retryAt: 2.5 }]]
  ledger: { schedule: *hourly, since: 1 }
  request: { slot: 2, schedule: *hourly, attempts: 3 }
  outcome: { claimed: 2 }

a schedule waits for the backoff of its latest slot:
  entries: [[1, failed, { retryAt: 1.5 }]]
  ledger: { schedule: *hourly, since: 1 }
  request: { slot: 1, schedule: *hourly, attempts: 3, now: 1.25 }
  outcome: retry_pending

an attempt waits for a later slot that is running:
  entries: [[1, failed, { retryAt: 1.5 }], [2, running]]
  ledger: { schedule: *hourly, since: 1 }
  request: { slot: 2, schedule: *hourly, attempts: 3 }
  outcome: job_running

an attempt that would be too late is not made:
  entries: [[1, failed, { retryAt: 1.25 }]]
  ledger: { schedule: *hourly, since: 1 }
  request: { slot: 1, from: 1.25, schedule: *hourly, attempts: 3, now: 1.75, maxLate: 0.5 }
  outcome: { already_claimed: 1 }

# Heartbeats

a retry skips an owner whose heartbeat changes:
  entries: [[1, running]]
  request: { slot: 1, retry: true }
  outcome: { already_claimed: 1 }

the label abandoned does not let a retry in:
  entries: [[1, abandoned]]
  watched: [[58, none]]
  request: { slot: 1, retry: true }
  outcome: watching

a retry replaces an owner with no heartbeat for a minute:
  entries: [[1, running]]
  watched: [[61, none]]
  request: { slot: 1, retry: true }
  outcome: { claimed: 1 }
  after: { attempt: 2 }

a heartbeat that stands still and then expires is one silence:
  entries: [[1, running]]
  watched: [[4, beating], [40, still], [21, none]]
  request: { slot: 1, retry: true }
  outcome: { claimed: 1 }

one beat begins the minute again:
  entries: [[1, running]]
  watched: [[50, still], [1, beating], [50, still]]
  request: { slot: 1, retry: true }
  outcome: watching

the time in which the store was down does not count:
  entries: [[1, running]]
  watched: [[30, still], [600, down], [20, still]]
  request: { slot: 1, retry: true }
  outcome: watching

an owner that another has found dead is not watched again:
  entries: [[1, abandoned, { lastHeartbeatMs: 1000000 }]]
  watched: [[1, still]]
  request: { slot: 1, retry: true }
  outcome: { claimed: 1 }

an owner that was found dead, and has sent a heartbeat since, is watched again:
  entries: [[1, abandoned, { lastHeartbeatMs: 900000 }]]
  watched: [[1, still]]
  request: { slot: 1, retry: true }
  outcome: watching

a dead owner's slot needs a retry:
  entries: [[1, running]]
  watched: [[61, none]]
  request: { slot: 1 }
  outcome: { already_claimed: 1 }

the next slot waits for an owner that may be running:
  entries: [[1, abandoned]]
  watched: [[58, none]]
  request: { slot: 2, schedule: *hourly }
  outcome: job_running

the next slot passes a dead owner, and notes it:
  entries: [[1, running]]
  watched: [[61, still]]
  request: { slot: 2, schedule: *hourly }
  outcome: { claimed: 2 }
  after: { dead: [1] }

the next slot waits for a dead owner that has come back:
  entries: [[1, abandoned, { lastHeartbeatMs: 0 }]]
  watched: [[3, beating], [5, none]]
  request: { slot: 2, schedule: *hourly }
  outcome: job_running

# Schedules

with no window only the latest slot runs:
  entries: [[1, succeeded]]
  ledger: { schedule: *hourly, since: 1 }
  request: { slot: 5, schedule: *hourly }
  outcome: { claimed: 5 }

a window is caught up oldest first, past a failure:
  entries: [[1, succeeded], [2, failed]]
  ledger: { schedule: *hourly, since: 1 }
  request: { slot: 5, from: 0, schedule: *hourly }
  outcome: { claimed: 3 }
  after: { since: 1 }

nothing from before the store knew the schedule is run:
  request: { slot: 5, from: 0, since: 5.5, schedule: *hourly }
  outcome: { already_claimed: null }

a changed schedule is not caught up:
  entries: [[3, succeeded]]
  ledger: { schedule: 0 0 3 * * *, since: 0 }
  request: { slot: 9, from: 0, schedule: *hourly }
  outcome: { claimed: 9 }
  after: { since: 9 }

a ledger with no schedule is caught up from its last claim:
  entries: [[1, succeeded]]
  request: { slot: 5, from: 0, schedule: *hourly }
  outcome: { claimed: 2 }
  after: { since: 1 }

a schedule that is moved does not run that day again:
  entries: [[3, succeeded]]
  ledger: { schedule: 0 0 3 * * *, since: 0 }
  request: { slot: 3.5, schedule: 0 30 3 * * * }
  outcome: { already_claimed: 3 }

it runs the next day:
  entries: [[3, succeeded]]
  ledger: { schedule: 0 30 3 * * *, since: 3.5 }
  request: { slot: 27.5, schedule: 0 30 3 * * * }
  outcome: { claimed: 27.5 }

two schedules cannot take turns under one name:
  entries: [[3, succeeded], [9, succeeded], [27, succeeded], [33, succeeded], [51, succeeded]]
  ledger: { schedule: 0 0 3 * * *, since: 0 }
  request: { slot: 57, schedule: 0 0 9 * * * }
  outcome: { already_claimed: 51 }

# Pruning

the oldest successes are dropped:
  entries: [[1, succeeded], [2, succeeded], [3, succeeded]]
  request: { slot: 4, keep: 2 }
  outcome: { claimed: 4 }
  after: { slots: [3, 4], through: 2, missed: [], dropped: 0 }

a slot that is no longer kept is not run:
  entries: [[3, succeeded]]
  ledger: { through: 2 }
  request: { slot: 1, retry: true }
  outcome: { already_claimed: null }

a failure and a run outlast the successes around them:
  entries: [[1, failed], [2, running], [3, succeeded], [4, succeeded]]
  request: { slot: 5, keep: 2 }
  outcome: { claimed: 5 }
  after: { slots: [1, 2, 4, 5], through: 3, dropped: 0 }

such a failure can be retried:
  entries: [[1, failed], [4, succeeded]]
  ledger: { through: 3 }
  request: { slot: 1, retry: true }
  outcome: { claimed: 1 }

a failure that is dropped is counted:
  entries: [[1, failed], [2, failed], [3, failed], [4, succeeded]]
  request: { slot: 5, keep: 2 }
  outcome: { claimed: 5 }
  after: { slots: [2, 3, 4, 5], through: 1, dropped: 1 }

slots that were never claimed stay as a range:
  entries: [[1, succeeded], [6, succeeded], [7, succeeded], [8, succeeded]]
  ledger: { schedule: *hourly, since: 0 }
  request: { slot: 9, keep: 2, schedule: *hourly }
  outcome: { claimed: 9 }
  after: { slots: [8, 9], through: 7, missed: [[0, 0], [2, 5]], dropped: 0 }

a range that is dropped is counted:
  entries: [[5, succeeded], [6, succeeded]]
  ledger: { schedule: *hourly, since: 0, through: 3, missed: [[0, 0], [2, 2]] }
  request: { slot: 7, keep: 2, schedule: *hourly }
  outcome: { claimed: 7 }
  after: { missed: [[2, 2], [4, 4]], dropped: 1 }

a missed slot is still free, and leaves its range:
  entries: [[8, succeeded]]
  ledger: { through: 7, missed: [[2, 5]] }
  request: { slot: 3 }
  outcome: { claimed: 3 }
  after: { slots: [3, 8], missed: [[2, 3], [3, 5]] }

a window reaches into a missed range:
  entries: [[8, succeeded]]
  ledger: { schedule: *hourly, since: 0, through: 7, missed: [[2, 5]] }
  request: { slot: 9, from: 4, schedule: *hourly }
  outcome: { claimed: 4 }
  after: { missed: [[2, 3], [5, 5]] }

a client that cannot read the schedule keeps every gap:
  entries: [[1, succeeded], [6, succeeded], [7, succeeded]]
  ledger: { schedule: a form from a later release, since: 1 }
  request: { slot: 8, keep: 2 }
  outcome: { claimed: 8 }
  after: { through: 6, missed: [[1, 6]] }
