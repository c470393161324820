cmake_minimum_required(VERSION 3.20)
project(vision_msgs)

find_package(Python3 REQUIRED COMPONENTS Interpreter Development NumPy)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

# The wheels name the Python and NumPy headers of the machine that built them.
foreach(package builtin_interfaces geometry_msgs std_msgs)
  set_target_properties(${package}::${package}__rosidl_generator_py PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${Python3_INCLUDE_DIRS};${Python3_NumPy_INCLUDE_DIRS}")
endforeach()

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(vision_msgs ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
