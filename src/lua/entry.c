/* Every native function enters here. Lua raises errors by unwinding the stack, so they are
 * raised from this frame, after Rust has returned. */

typedef struct lua_State lua_State;

int lua_error(lua_State *state);

/* Returns the number of results, or -1 with an error message on the stack. */
int cltorch_dispatch(lua_State *state);

int cltorch_entry(lua_State *state) {
  int results = cltorch_dispatch(state);
  return results < 0 ? lua_error(state) : results;
}
