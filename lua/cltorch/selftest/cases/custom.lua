-- The user's own code, in both forms.

local SCALE = {
  name = 'scale_rows',
  input = { factor = 'float', source = 'ClTensor' },
  output = { target = 'ClTensor' },
  src = [=[
    const int i = get_global_id(0);
    if (i < target_info->sizes[0]) {
      target_data[i] = factor * source_data[source_info->offset + i * source_info->strides[0]];
    }]=],
}

return function(_, quick)
  quick('map_on_gpu', function(new)
    local x, y = new.window(5, 7), new.transposed(5, 7)
    return new.onDevice and x:map_on_gpu(y, 'x *= y') or x:cmul(y)
  end)

  quick('ClKernel', function(new)
    local column, result = new.dense(100, 3):select(2, 2), new.dense(100)
    if not new.onDevice then return column * 3 end
    torch.ClKernel(SCALE):run { factor = 3, source = column, target = result }
    return result
  end)
end
