// A notebook's websocket: numbered requests, events, a heartbeat, and reconnection with back-off.
import { ApiError, call, hasCode, offline, urlOf } from "./client";
import { closeAccessLost, type Events, type Failure, type Messages } from "./contract";

export type EventHandlers = { [T in keyof Events]: (data: Events[T]) => void };

interface Listener {
  events: EventHandlers;
  opened(): void;
  dropped(): void;
  /** The notebook is gone or no longer ours to see. No reconnection follows. */
  refused(reason: string): void;
}

interface Frame {
  type: string;
  id?: number;
  data?: unknown;
}

const heartbeatMs = 20_000;
const longestRetryMs = 5_000;

export class NotebookSocket {
  private socket?: WebSocket;
  private readonly waiting = new Map<number, { resolve(data: unknown): void; reject(error: Error): void }>();
  private nextId = 1;
  private failures = 0;
  private retry?: ReturnType<typeof setTimeout>;
  private heartbeat?: ReturnType<typeof setInterval>;
  private heard = true;

  constructor(
    private readonly notebook: string,
    private readonly listener: Listener,
  ) {}

  connect(): void {
    const url = new URL(urlOf("openSocket", { notebook: this.notebook }), location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url);
    this.socket = socket;
    this.heard = true;
    this.heartbeat = setInterval(() => this.beat(), heartbeatMs);
    socket.onopen = () => this.listener.opened();
    socket.onmessage = (event) => this.receive(JSON.parse(event.data as string) as Frame);
    socket.onclose = (event) => {
      if (event.code === closeAccessLost) this.refuse("You no longer have access to this notebook.");
      else this.reconnect();
    };
  }

  request<T extends keyof Messages>(type: T, data: Messages[T]["in"]): Promise<Messages[T]["out"]> {
    const socket = this.socket;
    if (socket?.readyState !== WebSocket.OPEN) return Promise.reject(offline());
    const id = this.nextId++;
    socket.send(JSON.stringify({ type, id, data }));
    return new Promise((resolve, reject) => this.waiting.set(id, { resolve, reject }));
  }

  /** Sends a message whose loss does no harm. */
  notify<T extends keyof Messages>(type: T, data: Messages[T]["in"]): void {
    this.request(type, data).catch(() => undefined);
  }

  reconnect(): void {
    this.close();
    this.listener.dropped();
    const delay = Math.min(longestRetryMs, 200 * 2 ** this.failures++);
    this.retry = setTimeout(() => this.connect(), delay * (0.75 + Math.random() / 2));
    // A browser hides why a handshake failed, so ask over HTTP.
    call("listShares", { notebook: this.notebook }).catch((error: unknown) => {
      if (hasCode(error, "unauthenticated", "forbidden", "not_found")) this.refuse((error as Error).message);
    });
  }

  close(): void {
    clearTimeout(this.retry);
    clearInterval(this.heartbeat);
    if (this.socket) {
      this.socket.onopen = this.socket.onmessage = this.socket.onclose = null;
      this.socket.close();
      this.socket = undefined;
    }
    for (const request of this.waiting.values()) request.reject(offline());
    this.waiting.clear();
  }

  private refuse(reason: string): void {
    this.close();
    this.listener.refused(reason);
  }

  private beat(): void {
    if (!this.heard) return this.reconnect();
    this.heard = false;
    this.notify("ping", {});
  }

  private receive(frame: Frame): void {
    this.heard = true;
    this.failures = 0;
    if (frame.id === undefined) {
      const handler = this.listener.events[frame.type as keyof Events] as ((data: unknown) => void) | undefined;
      return handler?.(frame.data);
    }
    const request = this.waiting.get(frame.id);
    this.waiting.delete(frame.id);
    if (frame.type === "failure") request?.reject(new ApiError(frame.data as Failure));
    else request?.resolve(frame.data);
  }
}
