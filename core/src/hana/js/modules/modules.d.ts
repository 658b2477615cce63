/** What Rust adds for a program of modules. */
interface Host {
  /** The exports of a built-in module, by its path under js/. */
  importNow(path: string): any;
  /** The conversation that the running call is made for. */
  conversation(): string | undefined;
  /** Makes a timer due now. It keeps its owner, and one that went with its call stays gone. */
  hastenTimer(id: number): void;
  /** What the rest of this turn starts is the plugin's, and outlives a cancelled call. */
  disownTurn(): void;
  abortOperation(id: number): void;
  /** Marks what is thrown from now on as a failure to load, and asks for a fresh engine. */
  noteLoadFailure(): void;
  /** Takes the JSON of Rust's `Registrations`. */
  register(json: string): void;
  requireCapability(name: string): void;
  maskSecrets(): void;
  /**
   * Takes the JSON of `[scope, owner, key]`, `[scope, owner]` or `[]`, and gives that of the values
   * there, as `[[scope, owner, key, value], …]`.
   */
  readSettings(path: string): string;
  /** Takes the JSON of `[[[scope, owner, key], value], …]`. */
  saveSettings(changes: string): void;
  /** Gives the JSON of `{size, mime}`. */
  describeFile(path: string): string;
  busDirectory(): string;
  busEmit(event: string, conversation: string | undefined): void;
  busRequest(operation: number, type: string, payload: string): void;
  /** `head` is the JSON of Rust's `Head`. */
  startFetch(operation: number, head: string, body: Uint8Array | undefined): void;
  /** `task` is the JSON of Rust's `Task`. */
  startResourceTask(operation: number, task: string, content: Uint8Array): void;
  /** `name` and `input` are JSON. */
  startAbility(operation: number, name: string, input: string): void;
  /** Takes the JSON of `[folder, path]`. */
  resourceKey(resource: string): string;
}

interface Driver {
  // modules/host.js
  completeOperation(id: number, error: unknown, json: string, bytes?: Uint8Array): void;
}

/** Rust's `Modules`. */
interface Modules {
  tools: string[];
  commands: string[];
  routes: string[];
  extensions: string[];
  providers: string[];
  lifecycle: string | null;
  activationEvents: string[];
  capabilities: string[] | null;
  sensitiveCapabilities: string[] | null;
  network: Record<string, any>;
  configuration: Record<string, SettingSchema> | null;
}

interface SettingSchema {
  type: string;
  scope: string;
  sensitive: boolean;
  default?: unknown;
  enum?: unknown[];
}

interface Setup {
  pluginId: string;
  source: string;
  modules: Modules;
  hasFullAccess: boolean;
  isOnTrial: boolean;
  wasActivated: boolean;
  loadTimeoutMs: number;
}

/** What a plugin's own code hands over: a module's exports, a definition, a payload. */
type Loose = Record<string, any>;

declare function queueMicrotask(task: () => void): void;
