# What every guard must do, in any language. A test plays each scenario against a scripted agent, on simulated clocks.
#
# A scenario is a list of steps:
#   options   Only as the first step. The guard's options, and `at`: the wall clock at the start (2026-03-10T12:00:00Z).
#   answer    The guard asks once, and gets this verdict. `safe` is true for ok and holdover unless it is given, and the
#             status is 200 or 503 to match. `codes` become the reasons. `epoch` is a:0. Other fields go into the body.
#   reply     The guard asks once, and gets a faulty reply: a `status` with a `body` (sent `repeat` times), or with a
#             verdict as in `answer` (less its last `cut` characters, or with `padding` more). Or `hangUp`, or `hang`.
#   pass      So many milliseconds pass.
#   step      The wall clock steps by so many milliseconds.
#   suspend   The host sleeps for so many milliseconds: the wall clock and the uptime move, the monotonic clock does not.
#   safe      check() must pass, with these fields. `codes` are those of its reasons, in order.
#   refused   check() must refuse, with these fields. `wouldRefuse` is the opposite of `safe` unless it is given.
#   now       now() must be unknown (null), or give these two times, to within 2 ms.
#   steady    steadyNow() must give this time, to within 2 ms. As a list: the floor that is passed, and then the time.
# Times are milliseconds after `at`. The stream is tested by test/spec/guard-contract.ts.

it follows the agent:
  - answer: { state: ok }
  - safe: { state: ok, epoch: "a:0", codes: [] }
  - answer: { state: untrusted, codes: [correction_pending] }
  - refused: { state: untrusted, codes: [correction_pending] }
  - answer: { state: holdover, codes: [sources_lost], epoch: "b:0" }
  - safe: { state: holdover, epoch: "b:0" }

it follows an override both ways:
  - answer: { state: override, safe: true }
  - safe: { state: override }
  - answer: { state: override }
  - refused: { state: override, codes: [] }

with no agent it is unknown, with no grace:
  - reply: { hangUp: true }
  - refused: { state: unknown, codes: [agent_unreachable] }

a safe answer has 30 s of grace:
  - answer: { state: ok }
  - pass: 1000
  - reply: { hangUp: true }
  - safe: { state: ok }
  - pass: 30000
  - safe: { state: ok, codes: [agent_unreachable] }
  - pass: 2000
  - refused: { state: unknown, codes: [agent_unreachable] }
  - answer: { state: ok }
  - safe: { state: ok }

grace does not outlast holdover:
  - answer: { state: holdover, holdoverRemainingMs: 5000 }
  - pass: 4000
  - safe: { state: holdover }
  - pass: 2000
  - refused: { state: unknown, codes: [agent_unreachable] }

an unsafe answer has no grace:
  - answer: { state: ok }
  - answer: { state: untrusted, codes: [correction_pending] }
  - pass: 3000
  - reply: { hangUp: true }
  - refused: { state: unknown, codes: [agent_unreachable, correction_pending] }

a rollback is refused at once, through its replay and 30 s more, whatever the agent says:
  - answer: { state: ok }
  - step: -30000
  - refused: { state: settling, codes: [step_backward], epoch: "a:0/1" }
  - pass: 59000
  - answer: { state: override, safe: true }
  - refused: { state: settling, codes: [step_backward] }
  - pass: 1100
  - safe: { state: override }

a forward step holds down for settleMs:
  - options: { settleMs: 5000 }
  - step: 100
  - refused: { state: settling, codes: [step_forward] }
  - pass: 4900
  - answer: { state: ok }
  - refused: { state: settling, codes: [step_forward] }
  - pass: 200
  - safe: { state: ok }

a hold-down is at most 10 minutes:
  - step: -86400000
  - refused: { state: settling, codes: [step_backward] }
  - pass: 599000
  - answer: { state: ok }
  - refused: { state: settling, codes: [step_backward] }
  - pass: 1100
  - safe: { state: ok }

a step that undoes a rollback ends its replay:
  - step: -120000
  - refused: { state: settling, codes: [step_backward] }
  - step: 120000
  - refused: { state: settling, codes: [step_forward] }
  - pass: 30100
  - answer: { state: ok }
  - safe: { state: ok, epoch: "a:0/2" }

an answer from before a step gives no grace:
  - options: { settleMs: 0 }
  - answer: { state: ok }
  - pass: 10
  - step: 500
  - refused: { state: unknown, codes: [agent_unreachable] }
  - pass: 10
  - answer: { state: ok }
  - safe: { state: ok }

a small step changes only the epoch:
  - answer: { state: ok }
  - step: -50
  - safe: { state: ok, epoch: "a:0/1" }

a pause of the process is no step:
  - answer: { state: ok }
  - pass: 20000
  - safe: { state: ok, epoch: "a:0" }

a resume holds down:
  - answer: { state: ok }
  - suspend: 3600000
  - refused: { state: settling, codes: [resumed] }
  - pass: 30100
  - refused: { state: unknown, codes: [agent_unreachable] }

a leap second changes only the epoch:
  - options: { at: "2026-12-31T23:59:59.950Z" }
  - answer: { state: ok }
  - pass: 100
  - step: -1000
  - safe: { state: ok, epoch: "a:0/1" }

one second at another midnight is a rollback:
  - options: { at: "2026-12-30T23:59:59.950Z" }
  - answer: { state: ok }
  - pass: 100
  - step: -1000
  - refused: { state: settling, codes: [step_backward] }

whenUnknown proceed passes an unknown clock, and not a step:
  - options: { whenUnknown: proceed }
  - reply: { hangUp: true }
  - safe: { state: unknown }
  - answer: { state: unknown }
  - safe: { state: unknown }
  - step: -500
  - refused: { state: settling, codes: [step_backward] }

whenUnknown proceed keeps a refusal until the agent takes it back, unless waiting is all that it needs:
  - options: { whenUnknown: proceed }
  - answer: { state: untrusted, codes: [correction_pending] }
  - &hour { pass: 3600000 }
  - refused: { state: unknown, codes: [agent_unreachable, correction_pending] }
  - answer: { state: settling, retryAfterMs: 5000, errorBoundMs: null, codes: [step_forward, implausible_jump] }
  - *hour
  - refused: { state: unknown, codes: [agent_unreachable, step_forward, implausible_jump] }
  - answer: { state: settling, retryAfterMs: 5000, errorBoundMs: 30000, codes: [step_backward, witness_disagrees] }
  - *hour
  - refused: { state: unknown, codes: [agent_unreachable, step_backward, witness_disagrees] }
  - answer: { state: override, retryAfterMs: 5000, codes: [override, implausible_date] }
  - *hour
  - refused: { state: unknown, codes: [agent_unreachable, override, implausible_date] }
  - answer: { state: settling, retryAfterMs: 5000, codes: [resumed, paused, error_bound_exceeded, fast_slew] }
  - *hour
  - refused: { state: unknown }
  - answer: { state: settling, retryAfterMs: 5000, errorBoundMs: 1, codes: [a_later_code] }
  - *hour
  - refused: { state: unknown, codes: [agent_unreachable, a_later_code] }
  - answer: { state: settling, retryAfterMs: 5000, errorBoundMs: null, codes: [step_backward, sources_lost] }
  - step: 500
  - refused: { state: settling, codes: [step_forward] }
  - *hour
  - reply: { hangUp: true }
  - refused: { state: unknown, codes: [agent_unreachable, step_backward, sources_lost] }
  - answer: { state: settling, retryAfterMs: 9000, codes: [step_backward] }
  - pass: 8000
  - refused: { state: unknown, codes: [agent_unreachable, step_backward] }
  - pass: 2000
  - safe: { state: unknown }
  - answer: { state: unknown, codes: [no_time_daemon] }
  - *hour
  - safe: { state: unknown, codes: [agent_unreachable] }

whenUnknown proceed takes no warning for a refusal:
  - options: { whenUnknown: proceed }
  - answer: { state: ok, errorBoundMs: null, codes: [witness_disagrees, bound_unmeasured, a_later_code] }
  - *hour
  - safe: { state: unknown, codes: [agent_unreachable] }
  - answer: { state: holdover, holdoverRemainingMs: 5000, codes: [sources_lost] }
  - *hour
  - safe: { state: unknown, codes: [agent_unreachable] }

report-only refuses nothing, and says what it would:
  - options: { reportOnly: true }
  - answer: { state: ok }
  - safe: { state: ok }
  - step: -30000
  - safe: { state: settling, wouldRefuse: true }

now is the clock and its bound, which grows with age until the grace ends:
  - options: { graceMs: 200000 }
  - now: null
  - answer: { state: ok, errorBoundMs: 20 }
  - now: [-20, 21]
  - pass: 200000
  - now: [199960, 200041]
  - pass: 3000
  - now: null

now widens with a slew:
  - answer: { state: ok, errorBoundMs: 20, slewPpm: -50000 }
  - pass: 1000
  - now: [930, 1071]

now needs a bound, and not a safe clock:
  - answer: { state: untrusted, errorBoundMs: 5000 }
  - now: [-5000, 5001]
  - answer: { state: ok, errorBoundMs: null }
  - now: null
  - answer: { state: ok, errorBoundMs: "5" }
  - now: null
  - answer: { state: ok, errorBoundMs: -5 }
  - now: null

now holds the true time through steps that the agent has not told of:
  - answer: { state: ok, errorBoundMs: 10 }
  - step: -80
  - now: [-170, 11]
  - step: -30000
  - now: [-60170, 11]
  - pass: 10
  - answer: { state: settling, errorBoundMs: 10 }
  - now: [-30080, -30059]

steadyNow is the wall clock while nothing jumps, with or without an agent:
  - steady: 0
  - pass: 5000
  - steady: 5000
  - suspend: 60000
  - steady: 65000

steadyNow runs slow after a small rollback, until the clock has caught up:
  - answer: { state: ok }
  - steady: 0
  - step: -80
  - steady: 0
  - pass: 400
  - steady: 360
  - pass: 600
  - steady: 920

steadyNow runs slow after a large rollback, safe or not:
  - steady: 0
  - step: -30000
  - steady: 0
  - pass: 100000
  - answer: { state: ok }
  - steady: 90000
  - pass: 300000
  - steady: 370000

steadyNow follows a forward step only once the clock is safe:
  - options: { reportOnly: true }
  - answer: { state: ok }
  - step: 3600000
  - steady: 0
  - pass: 31000
  - answer: { state: untrusted }
  - steady: 31000
  - answer: { state: ok }
  - steady: 3631000

steadyNow never shows a forward step that is undone:
  - steady: 0
  - step: 86400000
  - steady: 0
  - pass: 1000
  - step: -86400000
  - steady: 1000

steadyNow returns to full speed when a rollback is undone:
  - steady: 0
  - step: -30000
  - pass: 1000
  - steady: 900
  - step: 30000
  - pass: 1000
  - steady: 1900

steadyNow makes up at once what it lost, when a rollback is undone and the clock is safe:
  - steady: 0
  - step: -30000
  - pass: 4750
  - steady: 4275
  - step: 30000
  - steady: 4275
  - pass: 31000
  - steady: 35275
  - answer: { state: ok }
  - steady: 35750

a rollback before the first call does not slow steadyNow:
  - step: -30000
  - steady: -30000

steadyNow keeps a floor:
  - answer: { state: ok }
  - steady: [-5000, 0]
  - steady: [5000, 5000]
  - pass: 1000
  - steady: 5900
  - pass: 59000
  - steady: 60000

an empty body is unknown:
  - reply: { status: 200, body: "" }
  - &unknown { refused: { state: unknown, codes: [agent_unreachable] } }
a page of HTML is unknown: [reply: { status: 200, body: <html>ok</html> }, *unknown]
a cut body is unknown: [reply: { state: ok, cut: 20 }, *unknown]
JSON that is no verdict is unknown: [reply: { status: 200, body: '{"safe":true}' }, *unknown]
JSON null is unknown: [reply: { status: 200, body: "null" }, *unknown]
deep JSON is unknown: [reply: { status: 200, body: "[", repeat: 60000 }, *unknown]
a huge body is unknown: [reply: { state: ok, padding: 1048576 }, *unknown]
a newer version is unknown: [answer: { state: ok, version: 2 }, *unknown]
safe in a 503 is unknown: [reply: { state: ok, status: 503 }, *unknown]
unsafe in a 200 is unknown: [reply: { state: untrusted, codes: [correction_pending], status: 200 }, *unknown]
safe but settling is unknown: [answer: { state: settling, safe: true }, *unknown]
safe as a string is unknown: [answer: { state: ok, safe: "true" }, *unknown]
a 401 is unknown: [reply: { state: ok, status: 401 }, *unknown]
another host's agent is unknown: [reply: { state: ok, status: 421 }, *unknown]
no answer in time is unknown: [reply: { hang: true }, *unknown]
