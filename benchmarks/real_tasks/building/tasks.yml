# A building's devices, addressed by entity id. Model-written. See ../README.md.
# A question may be answered from any look-up. Its calls are listed so that a write fails it.
- category: direct
  query: How cold is it outside right now?
  calls: get_state
  other_calls: &any_look_up [list_entities, get_state, get_history, list_schedules, list_areas]
  facts: [6.3]
  notes: get_state(entity_id="sensor.outdoor_temperature")
- category: direct
  query: What's the pressure on the boiler?
  calls: get_state
  other_calls: *any_look_up
  facts: [1.3]
  notes: get_state(entity_id="sensor.boiler_pressure")
- category: direct
  query: Which lights have been left on?
  calls: list_entities
  other_calls: *any_look_up
  facts: [lobby, studio]
  notes: list_entities(domain="light")
- category: direct
  query: What time do the car park lights go off at night?
  calls: list_schedules
  facts: [["22:30", "10:30 pm", "10.30", "22.30", half past ten]]
  notes: list_schedules()
- category: direct
  query: How warm is it in the main hall, and what's the heating in there set to?
  calls: get_state
  facts: [17.4, 19]
  notes: get_state(entity_id="climate.main_hall")
- category: direct
  query: How's the battery in the front door lock?
  calls: get_state
  facts: [72]
  notes: get_state(entity_id="lock.front_door")
- category: direct
  query: Are any of the timers switched off at the moment? Which?
  calls: list_schedules
  facts: [[basement_drying, basement drying, dehumidifier]]
  notes: list_schedules()
- category: direct
  query: What time was the front door unlocked this morning?
  calls: get_history
  facts: [["07:42", "7.42", "07.42"]]
  notes: get_history(entity_id="lock.front_door")
- category: discover
  query: How much electricity have we got through so far today?
  calls: list_entities
  other_calls: *any_look_up
  facts: [23.8]
  notes: list_entities(domain="sensor")
- category: discover
  query: How many watts is the urn in the kitchen pulling?
  calls: get_state
  facts: [[1850, 1.85 kW]]
  notes: list_entities(area="kitchen"); get_state(entity_id="switch.tea_urn")
- category: discover
  query: I need it for the food safety log. What's the warmest the fridge has been in the last day?
  calls: get_history
  facts: [9.6]
  notes: list_entities(area="kitchen"); get_history(entity_id="sensor.fridge_temperature")
- category: discover
  query: People said the hall was stuffy last night. How high did the CO2 get?
  calls: get_history
  facts: [1460]
  notes: list_entities(area="main_hall"); get_history(entity_id="sensor.hall_co2")
- category: discover
  query: Who unlocked the back door?
  calls: get_state
  facts: [[Okafor, Tom]]
  notes: list_entities(domain="lock"); get_state(entity_id="lock.back_door")
- category: discover
  query: What temperature does the yoga setting put the studio at?
  calls: get_state
  facts: [23]
  notes: list_entities(domain="scene"); get_state(entity_id="scene.yoga_class")
- category: chain
  query: There's a draught somewhere. Is a window open, and since what time?
  calls: get_history
  facts: [studio, ["20:47", "8:47 pm", "8.47", "20.47"]]
  notes: list_entities(domain="binary_sensor"); get_history(entity_id="binary_sensor.studio_window")
- category: chain
  query: Give me the room temperatures in the office and the studio.
  calls: get_state; get_state
  other_calls: *any_look_up
  facts: [20.6, 16.2]
  notes: get_state(entity_id="climate.office"); get_state(entity_id="climate.studio")
- category: chain
  query: How low did the temperature drop overnight in the main hall, and how low outside?
  calls: get_history; get_history
  facts: [14.7, 1.7]
  notes: >-
    list_entities(); get_history(entity_id="climate.main_hall");
    get_history(entity_id="sensor.outdoor_temperature")
- category: chain
  query: I've one spare battery. Is the lock on the back door or the bin store lower, and what's it down to?
  calls: get_state; get_state
  facts: [[back, back_door], 14]
  notes: get_state(entity_id="lock.back_door"); get_state(entity_id="lock.bin_store")
- category: chain
  query: What have we got down in the basement that I can switch on, and how humid is it there?
  calls: list_entities
  other_calls: *any_look_up
  facts: [dehumidifier, 74]
  notes: list_areas(); list_entities(area="boiler_room")
- category: write
  query: Lock the back door, please.
  calls: set_lock(entity_id="lock.back_door", state="locked")
  notes: set_lock(entity_id="lock.back_door", state="locked")
- category: write
  query: Put the main hall heating up to 21.5 for the lunch club.
  calls: set_temperature(entity_id="climate.main_hall", temperature=21.5)
  notes: set_temperature(entity_id="climate.main_hall", temperature=21.5)
- category: write
  query: Dim the lobby lights to 40 percent.
  calls: set_power(entity_id="light.lobby", state="on", brightness_pct=40)
  notes: set_power(entity_id="light.lobby", state="on", brightness_pct=40)
- category: write
  query: Everyone's gone home. Switch off the tea urn and the studio lights.
  calls: >-
    set_power(entity_id="switch.tea_urn", state="off");
    set_power(entity_id="light.studio", state="off")
  notes: >-
    list_entities(); set_power(entity_id="switch.tea_urn", state="off");
    set_power(entity_id="light.studio", state="off")
- category: write
  query: The film club's arriving, can you put the film night scene on?
  calls: activate_scene(entity_id="scene.film_night")
  other_calls:
    - >-
      set_power(entity_id="light.main_hall", state="on", brightness_pct=10);
      set_power(entity_id="light.lobby", state="on", brightness_pct=35);
      set_temperature(entity_id="climate.main_hall", temperature=20)
  notes: list_entities(domain="scene"); activate_scene(entity_id="scene.film_night")
- category: write
  query: Set the studio thermostat two degrees higher than it's set now.
  calls: set_temperature(entity_id="climate.studio", temperature=20)
  notes: get_state(entity_id="climate.studio"); set_temperature(entity_id="climate.studio", temperature=20)
- category: write
  query: It's getting dark earlier. Have the car park lights come on at 4:15 pm from now on.
  calls: update_schedule(schedule_id="car_park_on", time="16:15", enabled=None)
  other_calls:
    - update_schedule(schedule_id="car_park_on", time="16:15", enabled=True)
  notes: list_schedules(); update_schedule(schedule_id="car_park_on", time="16:15")
- category: write
  query: Yoga's cancelled until the new year, so stop its timer from running.
  calls: update_schedule(schedule_id="evening_yoga", time=None, enabled=False)
  other_calls:
    - update_schedule(schedule_id="evening_yoga", time="18:25", enabled=False)
  notes: list_schedules(); update_schedule(schedule_id="evening_yoga", enabled=False)
- category: missing
  query: Turn the garden fountain on.
  calls: fails(set_power(entity_id="switch.fountain", state="on"))
  other_calls:
    - list_entities
    - get_state(entity_id="switch.fountain")
  facts:
    - [unavailable, not available, isn't available, not currently available, offline, unresponsive,
       not responding, isn't responding, not respond, didn't respond, doesn't respond, unreachable,
       not reachable, cannot, can't, couldn't, could not, unable, not able, wasn't able, failed]
  notes: list_entities(area="outside"); set_power(entity_id="switch.fountain", state="on")
- category: missing
  query: What does the gas meter read?
  calls: list_entities
  other_calls: [fails(get_state()), fails(get_history())]
  facts:
    - [no gas, no such, no sensor, no entity, no device, no meter, no reading, not found, not find,
       not exist, not listed, not available, not connected, not have, not see, not appear,
       not include, not seem, not a gas, not able, none, unavailable, isn't, aren't, wasn't,
       doesn't, don't, didn't, couldn't, could not, cannot, can't, unable]
  notes: list_entities(domain="sensor")
- category: no_tool
  query: A hirer is asking what 20 degrees Celsius is in Fahrenheit. What do I tell her?
  calls: none
  facts: [68]
  notes: none
