import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { shellWord } from "../../../core/common/shell.ts";
import { oneLine } from "../../../core/common/text.ts";
import { isoTime } from "../../../core/common/time.ts";
import { pathsIn } from "../../../core/config/paths.ts";
import type { Effect } from "../../../core/policy/events.ts";
import type { ClassifiedError } from "../../../core/policy/step.ts";
import { type Task, timeOrNull } from "../../../core/recording/records.ts";
import type { TaskStart } from "../../../core/recording/task-events.ts";
import type { Surroundings } from "../../recording/surroundings.ts";
import type { ChildWait } from "../child-waits.ts";
import { NotifyCommand } from "./command.ts";
import { type Alert, TaskAlerts } from "./task-alerts.ts";
import { notification, Title } from "./terminal.ts";

type Around = Pick<Surroundings, "clock" | "host" | "config">;

/** What `notifyCommand` reads. It may be sent to a third party, so it holds no path. */
function messageOf(alert: Alert, { taskId, labels, context }: TaskStart, nowMs: number): object {
  const { event, text, cause, model, untilMs } = alert;
  return {
    event,
    text,
    task_id: taskId,
    parent_task_id: context?.parent_task_id ?? null,
    project: oneLine(labels.project ?? ""),
    host: labels.host,
    cause,
    model,
    time: isoTime(nowMs),
    until: timeOrNull(untilMs),
    resume_command: context?.session_file ? `pi-retrace resume ${shellWord(taskId)}` : null,
  };
}

/** Calls a user who has walked away, through the terminal and through their own command. */
export class Alerts {
  readonly #around: Around;
  readonly #command: NotifyCommand;
  readonly #title = new Title();
  #task?: { start: TaskStart; alerts: TaskAlerts };
  /** The title to go back to after a wait. */
  #titleOfSwitch?: string;

  constructor(around: Around, warn: (text: string) => void) {
    this.#around = around;
    this.#command = new NotifyCommand(pathsIn(around.host.agentFolder).agent, warn);
  }

  beginTask(start: TaskStart): void {
    this.#task = { start, alerts: new TaskAlerts(Boolean(start.context?.parent_task_id)) };
  }

  noteEffect(effect: Effect, ctx: ExtensionContext): void {
    const alerts = this.#task?.alerts;
    if (effect.type === "wait") this.#send(alerts?.onWait(effect, this.#around.clock.now()), ctx);
    if (effect.type !== "tell") return;
    if (effect.notice.about === "return") this.#titleOfSwitch = undefined;
    if (effect.notice.about !== "switch") return;
    const alert = alerts?.onSwitch(effect.notice);
    this.#titleOfSwitch = alert?.title;
    this.#send(alert, ctx);
  }

  /** A child has no terminal, but it runs the command itself. */
  noteChildWait(wait: ChildWait | undefined, ctx: ExtensionContext): void {
    const alert = wait && this.#task?.alerts.onChildWait(wait, this.#around.clock.now());
    if (alert) this.#showInTerminal(alert, ctx);
    else this.endWait(ctx);
  }

  endWait(ctx: ExtensionContext): void {
    this.#title.show(ctx, this.#titleOfSwitch && this.#showsInTerminal(ctx) ? this.#titleOfSwitch : undefined);
  }

  noteGoodReply(): void {
    this.#task?.alerts.noteGoodReply();
  }

  /** The title of its end stays until the next task. */
  endTask(task: Task, error: ClassifiedError | undefined, ctx: ExtensionContext): void {
    const alert = this.#task?.alerts.onEnd(task, error, this.#around.clock.now());
    this.#send(alert, ctx);
    this.#task = this.#titleOfSwitch = undefined;
    if (!alert) this.#title.show(ctx);
  }

  async close(quitting: boolean, ctx: ExtensionContext): Promise<void> {
    this.#title.show(ctx);
    if (quitting) await this.#command.flush(this.#around.config().settings.exitFlushMs, this.#around.clock);
  }

  #send(alert: Alert | undefined, ctx: ExtensionContext): void {
    if (!alert || !this.#task) return;
    const { notifyCommand } = this.#around.config().settings;
    if (notifyCommand.length > 0 && !alert.isRepeat)
      this.#command.send(notifyCommand, messageOf(alert, this.#task.start, this.#around.clock.now()));
    this.#showInTerminal(alert, ctx);
  }

  /** In any other mode, stdout carries pi's output. */
  #showsInTerminal(ctx: ExtensionContext): boolean {
    return ctx.mode === "tui" && this.#around.config().settings.notify;
  }

  #showInTerminal({ title, text, isRepeat }: Alert, ctx: ExtensionContext): void {
    if (!this.#showsInTerminal(ctx)) return;
    this.#title.show(ctx, title);
    if (!isRepeat) process.stdout.write(notification(this.#task?.start.labels.project ?? "", text, process.env));
  }
}
