berth_library(doctor LINK berth_net berth_members)
