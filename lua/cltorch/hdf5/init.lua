-- The hdf5 package, with torch-hdf5's interface. docs/hdf5.md describes it.

require 'cltorch'

hdf5 = {}

require 'cltorch.hdf5.options'
require 'cltorch.hdf5.dataset'
require 'cltorch.hdf5.group'
require 'cltorch.hdf5.file'

hdf5.open = hdf5.HDF5File.open

---Scripts call it to turn on torch-hdf5's log. There is none here.
function hdf5.debugMode() end

return hdf5
