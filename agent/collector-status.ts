import type { Fault, FaultReason } from '../base/fault.ts';

/** Whether a collector works, and if not, why. */
export class CollectorStatus {
  readonly name: string;
  readonly errors: Record<FaultReason, number> = { unavailable: 0, not_permitted: 0, malformed: 0 };
  /** Null until the first attempt has ended, and while it is not needed. */
  up: boolean | null = null;
  fault: Fault | null = null;
  readonly #onChange: (status: CollectorStatus) => void;

  constructor(name: string, onChange: (status: CollectorStatus) => void = () => {}) {
    this.name = name;
    this.#onChange = onChange;
  }

  works(): void {
    const recovered = this.up === false;
    this.up = true;
    this.fault = null;
    if (recovered) this.#onChange(this);
  }

  fails(fault: Fault): void {
    const isNews = this.fault?.reason !== fault.reason;
    this.errors[fault.reason]++;
    this.up = false;
    this.fault = fault;
    if (isNews) this.#onChange(this);
  }

  /** What it reads is not on this host, which is no fault. */
  isNotNeeded(): void {
    this.up = this.fault = null;
  }

  /** One piece of input was unusable, and the rest still counts. */
  skipped(): void {
    this.errors.malformed++;
  }
}
