std = 'luajit'
max_line_length = 100
self = false
include_files = {'**/*.lua', 'rockspec/*.rockspec', '.luacheckrc'}
exclude_files = {'target/', 'build/'}

-- Torch7's packages publish themselves as globals, and scripts rely on it.
globals = {'cltorch', 'clnn', 'cudnn', 'cunn', 'cutorch', 'dok', 'hdf5', 'image', 'loadcaffe',
           'nn', 'nngraph', 'optim', 'paths', 'sys', 'tds', 'threads', 'torch', 'xlua'}

-- It catches what CmdLine prints, and its exit.
files['tests/conformance/host/cmdline.lua'] = {ignore = {'122'}}
