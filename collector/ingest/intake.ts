import { addEntry, countRecords, type Entry, noRecords } from "../../core/recording/records.ts";
import type { Bookmark, Bookmarks } from "../store/bookmarks.ts";
import type { Store } from "../store/store.ts";
import { READER_VERSION } from "./sessions/find-sessions.ts";
import { keepHeapSmallOnceGrown } from "./small-heap.ts";

/** Threads that share a SQLite file take turns at it, and do best with small batches. ClickHouse needs large ones. */
const BATCH_RECORDS = { shared: 1024, alone: 4096 };
const BATCH_FILES = 1024;
const NOTICES_PER_FILE = 5;

export interface Tally {
  files: number;
  /** Finished ones. */
  tasks: number;
  attempts: number;
  failures: number;
  pruned: number;
  skipped_lines: number;
  foreign_spans: number;
  rejected_spans: number;
  skipped_files: number;
}

/** Batches what the readers find. A bookmark is saved only after the records before it, so a crash only re-reads. */
export class Intake {
  readonly tally: Tally = {
    files: 0,
    tasks: 0,
    attempts: 0,
    failures: 0,
    pruned: 0,
    skipped_lines: 0,
    foreign_spans: 0,
    rejected_spans: 0,
    skipped_files: 0,
  };
  readonly notice: (text: string) => void;
  /** The store's file, if helper threads may write to it too. */
  readonly sharedDatabase?: string;
  readonly #store: Pick<Store, "write" | "retract">;
  readonly #bookmarks?: Bookmarks;
  readonly #noticesByFile = new Map<string, number>();
  #known?: Map<string, Bookmark>;
  #writing?: Promise<void>;
  #records = noRecords();
  #moved = new Map<string, Bookmark | undefined>();
  #retracted = { inThisFile: [] as string[], due: [] as string[] };

  /** Without `bookmarks`, every file is read from its start. */
  constructor(
    store: Pick<Store, "write" | "retract">,
    notice: (text: string) => void,
    bookmarks?: Bookmarks,
    sharedDatabase?: string,
  ) {
    this.sharedDatabase = sharedDatabase;
    this.#store = store;
    this.notice = notice;
    this.#bookmarks = bookmarks;
  }

  get incremental(): boolean {
    return this.#bookmarks !== undefined;
  }

  get #batchRecords(): number {
    return this.sharedDatabase ? BATCH_RECORDS.shared : BATCH_RECORDS.alone;
  }

  get full(): boolean {
    return countRecords(this.#records) >= this.#batchRecords || this.#moved.size >= BATCH_FILES;
  }

  /** So full that a reader must not wait for a better place to hand over. */
  get overflowing(): boolean {
    return countRecords(this.#records) >= 2 * this.#batchRecords;
  }

  add(entry: Entry): void {
    addEntry(this.#records, entry);
    if (entry.kind !== "tasks" || entry.record.outcome !== "unfinished") this.tally[entry.kind]++;
  }

  /**
   * An older reader took this for a task. It is removed once the file has been read, because a record that moves to
   * another task must first find its stored copy, whose error may have been masked.
   */
  retract(taskId: string): void {
    this.#retracted.inThisFile.push(taskId);
  }

  bookmarkOf<T extends Bookmark>(file: string): T | undefined {
    this.#known ??= this.#bookmarks?.readBookmarks() ?? new Map();
    return this.#known.get(file) as T | undefined;
  }

  moveBookmark(file: string, bookmark: Bookmark | undefined): void {
    this.#moved.set(file, bookmark);
    this.#retracted.due = this.#retracted.due.concat(this.#retracted.inThisFile.splice(0));
  }

  skipFile(file: string, problem: string): void {
    this.tally.skipped_files++;
    this.notice(`Skipped ${file}: ${problem}`);
  }

  skipLine(file: string, line: number, problem: string): void {
    this.tally.skipped_lines++;
    this.noticeAbout(file, `${file}:${line}: skipped ${problem}`);
  }

  /** One bad file must not flood the terminal. */
  noticeAbout(file: string, text: string): void {
    const notices = (this.#noticesByFile.get(file) ?? 0) + 1;
    this.#noticesByFile.set(file, notices);
    if (notices <= NOTICES_PER_FILE) this.notice(text);
    else if (notices === NOTICES_PER_FILE + 1) this.notice(`${file}: more is skipped; it is counted, but not listed`);
  }

  /** Starts writing what has gathered, once the write before it is over. The caller reads on meanwhile. */
  async handOver(): Promise<void> {
    await this.#writing;
    this.#writing = this.#write();
    // The next hand-over or commit throws it.
    this.#writing.catch(() => {});
  }

  async commit(): Promise<void> {
    await this.handOver();
    await this.#writing;
  }

  async #write(): Promise<void> {
    const [records, moved, retracted] = [this.#records, this.#moved, this.#retracted.due.splice(0)];
    this.#records = noRecords();
    this.#moved = new Map();
    if (countRecords(records) > 0) this.tally.pruned += await this.#store.write(records);
    if (retracted.length > 0) await this.#store.retract(retracted, READER_VERSION);
    keepHeapSmallOnceGrown();
    if (moved.size > 0) this.#bookmarks?.saveBookmarks(moved);
  }
}
