// One QuickJS in a WebAssembly memory of fixed size. Between scripts the memory is put back as it was after set-up,
// which leaves nothing of a script behind and takes far less time than a new context.
import loadModule from "@jitl/quickjs-wasmfile-release-sync/emscripten-module";
import { QuickJSFFI } from "@jitl/quickjs-wasmfile-release-sync/ffi";
import {
  QuickJSWASMModule,
  type EmscriptenModuleLoader,
  type QuickJSContext,
  type QuickJSEmscriptenModule,
  type QuickJSHandle,
} from "quickjs-emscripten-core";
import { setUpGuest } from "./guest.ts";
import { MEMORY_MIB, type Answer } from "./protocol.ts";

const PAGE = 65_536;
const MIB = 2 ** 20;
/** This build's memory holds its static data, then a stack of 5 MiB, then the heap. */
const STACK_BYTES = 5 * MIB;
/** More than is allocated before our first allocation, and than the allocator keeps behind its last. */
const MARGIN = 4096;
/** Must run out before the thread's own stack does, which `pool.ts` sizes. */
const SCRIPT_STACK_BYTES = MIB;

export const SCRIPT_NAME = "script.js";

export interface EngineHost {
  /** A message from the guest. What it throws is thrown there. */
  receive(kind: string, json: string): string | undefined;
  shouldStop(): boolean;
}

export interface Thrown {
  text: string;
  stack: string;
}

export class Engine {
  /** Whether the script has asked for more memory than there is. */
  isExhausted = false;
  readonly #bytes: Uint8Array;
  readonly #context: QuickJSContext;
  readonly #start: QuickJSHandle;
  readonly #answer: QuickJSHandle;
  readonly #snapshot: { offset: number; bytes: Uint8Array }[];

  static async create(wasm: WebAssembly.Module, host: EngineHost): Promise<Engine> {
    // Pages cost nothing until they are used.
    const pages = (STACK_BYTES + (MEMORY_MIB + 1) * MIB) / PAGE;
    const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
    const module = await (loadModule as unknown as EmscriptenModuleLoader<QuickJSEmscriptenModule>)({
      wasmMemory: memory,
      instantiateWasm(imports, onSuccess) {
        const instance = new WebAssembly.Instance(wasm, imports);
        onSuccess(instance);
        return instance.exports;
      },
    });
    return new Engine(module, memory, host);
  }

  private constructor(module: QuickJSEmscriptenModule, memory: WebAssembly.Memory, host: EngineHost) {
    const allocate = module._malloc.bind(module);
    const heapStart = allocate(1);
    const exhausted = (): never => {
      this.isExhausted = true;
      throw new RangeError("out of memory");
    };
    memory.grow = exhausted;
    // The library would write a string to address zero if its allocation failed.
    module._malloc = (size) => allocate(size) || exhausted();

    const runtime = new QuickJSWASMModule(module, new QuickJSFFI(module)).newRuntime();
    runtime.setMaxStackSize(SCRIPT_STACK_BYTES);
    const context = runtime.newContext();
    const send = context.newFunction("send", (kind, json) => {
      const reply = host.receive(context.getString(kind), context.getString(json));
      return reply === undefined ? undefined : context.newString(reply);
    });
    const setUp = context.evalCode(`"use strict"; (${setUpGuest.toString()})`, "guest.js").unwrap();
    const guest = context.callFunction(setUp, context.undefined, send).unwrap();
    this.#start = context.getProp(guest, "start");
    this.#answer = context.getProp(guest, "answer");
    runtime.setInterruptHandler(() => this.isExhausted || host.shouldStop());
    this.#context = context;

    // No gap is as large as this, so it lies at the heap's end.
    const heapEnd = allocate(MIB);
    module._free(heapEnd);
    this.#bytes = new Uint8Array(memory.buffer);
    this.#snapshot = [
      { offset: 0, bytes: this.#bytes.slice(0, heapStart - STACK_BYTES + MARGIN) },
      { offset: heapStart - MARGIN, bytes: this.#bytes.slice(heapStart - MARGIN, heapEnd + MARGIN) },
    ];
  }

  /** Forgets the script that ran. Its handles need no disposal, as their memory is overwritten. */
  reset(): void {
    for (const { offset, bytes } of this.#snapshot) this.#bytes.set(bytes, offset);
    this.isExhausted = false;
  }

  /** Runs a compiled script until it waits. Returns what it threw outside any promise, such as a syntax error. */
  start(source: string, seed: number[]): Thrown | undefined {
    const body = this.#context.evalCode(source, SCRIPT_NAME, { type: "global" });
    if (body.error) return this.#thrown(body.error);
    return this.#run(this.#start, [body.value, this.#context.newString(JSON.stringify(seed))]);
  }

  answer(call: number, answer: Answer): Thrown | undefined {
    const context = this.#context;
    const [isThrown, text] = "json" in answer ? [context.false, answer.json] : [context.true, answer.throws];
    return this.#run(this.#answer, [context.newNumber(call), isThrown, context.newString(text)]);
  }

  #run(entry: QuickJSHandle, args: QuickJSHandle[]): Thrown | undefined {
    const called = this.#context.callFunction(entry, this.#context.undefined, args);
    for (const handle of args) handle.dispose();
    if (called.error) return this.#thrown(called.error);
    called.dispose();
    const jobs = this.#context.runtime.executePendingJobs();
    return jobs.error && this.#thrown(jobs.error);
  }

  #thrown(error: QuickJSHandle): Thrown {
    const { name = "Error", message = "", stack = "" } = (this.#context.dump(error) ?? {}) as Partial<Error>;
    return { text: `${name}: ${message}`, stack };
  }
}
