berth_library(doctor LINK berth_extender berth_members)
