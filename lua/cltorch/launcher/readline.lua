-- Line editing, history and completion, through the system's readline or libedit.

local ffi = require 'ffi'

local LIBRARIES = {
  'libreadline.so.8',
  'libreadline.so.7',
  'libreadline.so.6',
  '/opt/homebrew/opt/readline/lib/libreadline.dylib',
  '/usr/local/opt/readline/lib/libreadline.dylib',
  'readline',
  'libedit.so.2',
  'libedit.so.0',
  'edit',
}
local HISTORY_LINES = 1000

-- Slashes and dashes are missing because file names hold them.
local WORD_BREAKS = ' \t\n"\'+*^%#=<>(){}[],;'

-- Private names, so that a script's own declarations of these functions cannot clash.
ffi.cdef [[
  char *clth_readline(const char *) asm("readline");
  void clth_add_history(const char *) asm("add_history");
  int clth_read_history(const char *) asm("read_history");
  int clth_write_history(const char *) asm("write_history");
  void clth_stifle_history(int) asm("stifle_history");
  char *clth_complete_file(const char *, int) asm("rl_filename_completion_function");
  void clth_free_line_state(void) asm("rl_free_line_state");
  void clth_cleanup_after_signal(void) asm("rl_cleanup_after_signal");
  extern char *(*clth_completer)(const char *, int) asm("rl_completion_entry_function");
  extern int (*clth_signal_hook)(void) asm("rl_signal_event_hook");
  extern const char *clth_basic_breaks asm("rl_basic_word_break_characters");
  extern const char *clth_word_breaks asm("rl_completer_word_break_characters");
  extern int clth_append_character asm("rl_completion_append_character");
  extern const char *clth_line asm("rl_line_buffer");
  extern int clth_point asm("rl_point");
  char *clth_strdup(const char *) asm("strdup");
  void clth_free(void *) asm("free");
]]

local readline = {}

-- Kept for good: the library holds our callbacks, and must not be unloaded.
local library

local function load()
  for _, name in ipairs(LIBRARIES) do
    local ok, loaded = pcall(ffi.load, name)
    if ok then return loaded end
  end
  return nil
end

local function cursorIsInString()
  local before = ffi.string(library.clth_line, library.clth_point)
  return before:gsub('\\.', ''):gsub('(["\']).-%1', ''):find('["\']') ~= nil
end

local function setCompleter(complete)
  local pending
  library.clth_basic_breaks, library.clth_word_breaks = WORD_BREAKS, WORD_BREAKS
  -- Called until it returns nothing; `state` is 0 the first time.
  library.clth_completer = function(word, state)
    library.clth_append_character = 0
    if cursorIsInString() then return library.clth_complete_file(word, state) end
    if state == 0 then pending = complete(ffi.string(word)) end
    local completion = table.remove(pending, 1)
    return completion and ffi.C.clth_strdup(completion)
  end
end

-- After Ctrl-C, LuaJIT raises an error in the next Lua code that runs. This empty hook is that
-- code, so that the error leaves readline at once. libedit has no such hook.
local function allowInterrupts()
  library.clth_signal_hook = function()
    return 0
  end
end

local function recover()
  library.clth_free_line_state()
  library.clth_cleanup_after_signal()
end

local function readLine(prompt)
  local pointer = library.clth_readline(prompt)
  if pointer == nil then return nil end
  local line = ffi.string(pointer)
  ffi.C.clth_free(pointer)
  return line
end
jit.off(readLine) -- compiled code cannot be called back

---@param complete fun(word: string): string[]
---@param historyFile? string need not be writable
---@return (fun(prompt: string): string?)? read absent if the system has neither library
function readline.open(complete, historyFile)
  if not library then
    library = load()
    if not library then return nil end
    setCompleter(complete)
    pcall(allowInterrupts)
    library.clth_stifle_history(HISTORY_LINES)
    if historyFile then library.clth_read_history(historyFile) end
  end

  local previous
  return function(prompt)
    local ok, line = pcall(readLine, prompt)
    if not ok then
      pcall(recover)
      error(line, 0)
    end
    if line and line:find('%S') and line ~= previous then
      previous = line
      library.clth_add_history(line)
      if historyFile then library.clth_write_history(historyFile) end
    end
    return line
  end
end

return readline
