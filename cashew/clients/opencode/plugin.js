// Cashew's plugin for OpenCode 1. The installer defines `cashew` above this: { hook, flags, mcp }.
import { spawn } from "node:child_process"

const TIMEOUT_MS = 5000
const WATCHED_TOOLS = ["bash", "read", "edit", "write", "apply_patch"]

// The hook's reply. It runs detached, so that a capture outlives OpenCode.
function run(verb, payload) {
  return new Promise((resolve, reject) => {
    const child = spawn(cashew.hook, [verb, ...cashew.flags], { stdio: ["pipe", "pipe", "ignore"], detached: true })
    const timer = setTimeout(() => {
      child.kill("SIGKILL")
      reject(new Error(`${verb} took too long`))
    }, TIMEOUT_MS)
    const chunks = []
    child.on("error", reject)
    child.on("close", () => {
      clearTimeout(timer)
      resolve(Buffer.concat(chunks).toString())
    })
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", reject)
    child.stdin.end(JSON.stringify(payload))
  }).then((reply) => JSON.parse(reply || "{}"))
}

export const Cashew = async ({ client, directory }) => {
  const sessions = new Map() // what is known of each session that was seen here
  const notes = new Map() // by tool call, what goes with its result
  const captures = new Set() // those under way

  // A project's copy of this plugin is loaded after the user's, and takes its place.
  const copies = (globalThis[Symbol.for("cashew.copies")] ??= new Map())
  copies.set(directory, sessions)

  // An error must never reach OpenCode, where it would cost the user a prompt.
  const safely = (action) => async (...given) => {
    try {
      if (copies.get(directory) === sessions) return await action(...given)
    } catch (error) {
      const body = { service: "cashew", level: "warn", message: `Cashew: ${error}` }
      Promise.resolve().then(() => client.app.log({ body })).catch(() => {})
    }
  }

  const note = (info, start) => {
    if (!sessions.has(info.id)) {
      sessions.set(info.id, { id: info.id, folder: info.directory, child: Boolean(info.parentID), start })
    }
    return sessions.get(info.id)
  }

  const showNotice = safely((message) => client.tui.showToast({ body: { message, variant: "info" } }))

  const recall = safely(async (verb, session, more) => {
    const reply = await run(verb, { session: session.id, folder: session.folder, ...more })
    if (reply.systemMessage) showNotice(reply.systemMessage)
    return reply.hookSpecificOutput?.additionalContext
  })

  const capture = safely(async (session, ends) => {
    if (session.child) return
    session.captured = true
    const done = run("capture", { session: session.id, folder: session.folder, ends })
    captures.add(done)
    await done.finally(() => captures.delete(done))
  })

  return {
    config: safely((config) => {
      config.mcp ??= {}
      config.mcp.cashew ??= { type: "local", command: cashew.mcp }
    }),

    "chat.message": safely(async ({ sessionID }, { message, parts }) => {
      const session = sessions.get(sessionID) ?? note((await client.session.get({ path: { id: sessionID } })).data, "resume")
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
      if (!typed.length) return
      const found = []
      if (!session.briefed) {
        session.briefed = true
        found.push(await recall(session.child ? "subagent-start" : "session-start", session, { start: session.start }))
      }
      if (!session.child) {
        found.push(await recall("prompt", session, { prompt: typed.map((part) => part.text).join("\n\n") }))
      }
      const text = found.filter(Boolean).join("\n\n")
      const id = `${parts.map((part) => part.id).sort().at(-1)}c` // parts are replayed in the order of their ids
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    }),

    // Throwing is how a plugin refuses a tool, so only the asking is done safely.
    "tool.execute.before": async ({ sessionID, callID, tool }, { args }) => {
      const session = sessions.get(sessionID)
      if (!session || !WATCHED_TOOLS.includes(tool)) return
      const tool_input = { command: args.command ?? args.patchText, filePath: args.filePath }
      const reply = await safely(run)("tool-use", { session: session.id, folder: session.folder, tool_input })
      const { permissionDecisionReason, additionalContext } = reply?.hookSpecificOutput ?? {}
      if (permissionDecisionReason) throw new Error(permissionDecisionReason)
      if (additionalContext) notes.set(callID, additionalContext)
    },
    "tool.execute.after": safely(({ callID }, result) => {
      if (notes.has(callID)) result.output += `\n\n${notes.get(callID)}`
      notes.delete(callID)
    }),
    event: safely(async ({ event: { type, properties } }) => {
      if (type === "session.created") note(properties.info, "")
      if (type === "session.updated") {
        // The next prompt deletes what /undo took back, so it has to be noticed before that.
        const session = note(properties.info, "resume")
        const undone = properties.info.revert?.messageID
        if (undone === session.undone) return
        session.undone = undone
        await capture(session, false)
      }
      const session = sessions.get(properties?.sessionID)
      if (session && type === "session.compacted") Object.assign(session, { briefed: false, start: "compact" })
      if (session && type === "session.idle") await capture(session, false)
    }),

    dispose: safely(async () => {
      await Promise.allSettled(captures)
      await Promise.all([...sessions.values()].filter((one) => one.captured).map((one) => capture(one, true)))
    }),
  }
}
